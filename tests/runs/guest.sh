#!/usr/bin/env bash
# Usage: guest.sh LABRUN KERNEL DIR [MEMORY [SYSTEMD]]
# Boots KERNEL under QEMU with a copy of DIR as /work, runs /work/script there as root, and copies /work back to DIR/after.
# SYSTEMD is an unpacked system with systemd and D-Bus, which then runs the script as a service.
# With ARCH=aarch64 the guest is an Arm machine: LABRUN is then static, and its busybox lies beside KERNEL.
# The CPU is emulated, so timings from the guest mean nothing.
set -euo pipefail
labrun=$1 kernel=$2 dir=$3 memory=${4:-256M} systemd=${5:-}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/root
[ -z "$systemd" ] || cp -a "$systemd" "$root"
mkdir -p "$root"/{bin,dev,etc,proc,run,sys,tmp}
cp -a "$dir" "$root/work"
cp "$labrun" "$root/bin/labrun"
if [ "${ARCH:-}" = aarch64 ]; then
    machine=(qemu-system-aarch64 -machine virt -cpu neoverse-n1) console=ttyAMA0
    cp "$(dirname "$kernel")/busybox" "$root/bin/busybox"
else
    machine=(qemu-system-x86_64 -cpu max) console=ttyS0
    cp "$(command -v busybox)" "$root/bin/busybox"
    ldd "$labrun" | grep -o '/[^ ]*' | xargs -r cp --parents -L --remove-destination -t "$root"
fi
printf '%s:x:%s::/:/bin/sh\n' root 0:0 messagebus 100:100 tester 1000:1000 > "$root/etc/passwd"
printf '%s:x:%s:\n' root 0 messagebus 100 tester 1000 > "$root/etc/group"
cat > "$root/main" <<'MAIN'
cd /work
chmod 777 .
PATH=/bin:/usr/bin sh -e script > log 2>&1
echo $? > status
sync
busybox poweroff -f
MAIN
cat > "$root/init" <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
[ -e /lib/systemd/systemd ] && exec /lib/systemd/systemd --unit=main.service
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup
exec sh /main
INIT
if [ -n "$systemd" ]; then
    units=$root/etc/systemd/system
    mkdir -p "$units/user@.service.d"
    printf '[Unit]\nWants=dbus.service user@1000.service\nAfter=dbus.service user@1000.service\n[Service]\nExecStart=/bin/sh /main\n' \
        > "$units/main.service"
    # PAM was only unpacked, and is not set up.
    printf '[Service]\nPAMName=\nEnvironment=XDG_RUNTIME_DIR=/run/user/%%i\n' > "$units/user@.service.d/no-pam.conf"
    ln -s /dev/null "$units/systemd-firstboot.service"
fi
chmod +x "$root/init"
truncate -s 2G "$stage/image"
mkfs.ext4 -q -d "$root" "$stage/image"
timeout 600 "${machine[@]}" -accel tcg -smp 2 -m "$memory" -nic none -display none -no-reboot -serial "file:$dir/console" \
    -drive "file=$stage/image,format=raw,if=none,id=disk" -device nvme,drive=disk,serial=0 \
    -kernel "$kernel" -append "root=/dev/nvme0n1 rootwait rw init=/init console=$console quiet panic=-1"
debugfs -R "rdump /work $stage" "$stage/image" 2> /dev/null
mv "$stage/work" "$dir/after"
cat "$dir/after/log" >&2
exit "$(cat "$dir/after/status")"
