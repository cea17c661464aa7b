# Read from standard input by the host's sh. The braces make it read all of this before it runs any.
{
if [ -t 0 ]; then
    echo "the command gives labrun a terminal, which would garble what is sent: leave out -t" >&2
    exit 1
fi
printf '\nlabrun-%s %s %s\n' shell "$(uname -sm)" "$(getconf GNU_LIBC_VERSION 2>/dev/null)"
read -r size || exit 1
if [ ! -d /proc/$$/fd ]; then
    echo "/proc is not mounted" >&2
    exit 1
fi
dir=
trap 'exec 3<&- 4>&-; [ -z "$dir" ] || rm -rf "$dir"' EXIT
trap 'exit 1' HUP PIPE TERM
for parent in "${TMPDIR:-/tmp}" /tmp /var/tmp "$HOME" /dev/shm .; do
    dir=$(mktemp -d "$parent/labrun.XXXXXX" 2>/dev/null) || continue
    # Only running something shows a noexec mount: BusyBox's `test -x` looks at the mode alone.
    { echo '#!/bin/sh' > "$dir/labrun" && chmod 700 "$dir/labrun" && "$dir/labrun"; } 2>/dev/null && break
    rm -rf "$dir"
    dir=
done
if [ -z "$dir" ]; then
    echo "no folder there can hold a program: set TMPDIR to one that is writable and not mounted noexec" >&2
    exit 1
fi
# With no name, the file goes when its last user does, even after SIGKILL.
exec 4> "$dir/labrun" 3< "$dir/labrun"
rm -rf "$dir" 2>/dev/null && dir=
head -c "$size" >&4 || exit 1
exec 4>&-
[ "$(wc -c <&3)" -eq "$size" ] || exit 1
printf 'labrun-%s\n' received
(exec /proc/$$/fd/3 --internal-agent 3<&-)
exit
}
