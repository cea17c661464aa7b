#!/usr/bin/env bash
# Usage: guest.sh LABRUN KERNEL DIR [MEMORY]
# Boots KERNEL under QEMU with a copy of DIR as /work, runs /work/script there as root, and copies /work back to DIR/after.
# The CPU is emulated, so timings from the guest mean nothing.
set -euo pipefail
labrun=$1 kernel=$2 dir=$3 memory=${4:-256M}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/root
mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp}
cp -a "$dir" "$root/work"
cp "$labrun" "$root/bin/labrun"
cp "$(command -v busybox)" "$root/bin/busybox"
ldd "$labrun" | grep -o '/[^ ]*' | xargs -r cp --parents -L -t "$root"
echo 'tester:x:1000:1000::/home/tester:/bin/sh' > "$root/etc/passwd"
cat > "$root/init" <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup
cd /work
chmod 777 .
PATH=/bin sh -e script > log 2>&1
echo $? > status
sync
poweroff -f
INIT
chmod +x "$root/init"
truncate -s 2G "$stage/image"
mkfs.ext4 -q -d "$root" "$stage/image"
timeout 600 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m "$memory" -nic none -display none -no-reboot -serial "file:$dir/console" \
    -drive "file=$stage/image,format=raw,if=none,id=disk" -device nvme,drive=disk,serial=0 \
    -kernel "$kernel" -append 'root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1'
debugfs -R "rdump /work $stage" "$stage/image" 2> /dev/null
mv "$stage/work" "$dir/after"
cat "$dir/after/log" >&2
exit "$(cat "$dir/after/status")"
