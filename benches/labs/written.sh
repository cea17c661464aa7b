#!/bin/sh
# Gives fio what target = "written" gives a built-in arm: a file that is on storage, and not in the page cache.
# A third argument takes only so many MiB.
exec dd if="$1" of="$2" bs=2M ${3:+count=$(($3 / 2))} oflag=direct conv=fsync status=none
