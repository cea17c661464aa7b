#!/bin/sh
# Gives fio what target = "written" gives a built-in arm: a file that is on storage, and not in the page cache.
exec dd if="$1" of="$2" bs=2M oflag=direct conv=fsync status=none
