#!/bin/sh
# Runs fio and reports its time for the job, which leaves out its start-up, and its CPU time for an operation.
# fio-timer.c gives that time unrounded, and it must agree with fio's own figure. A job that runs for a time also reports its bytes.
timer=${0%/*}/fio-timer
[ "$timer.so" -nt "$timer.c" ] || cc -O2 -Wall -Werror -shared -fPIC -o "$timer.so" "$timer.c" || exit
case "$*" in *--time_based*) timed=1 ;; esac
case "$*" in *--lat_percentiles*) ;; *) set -- --gtod_reduce=1 "$@" ;; esac
# Choosing a clock spares a tenth of a second of start-up. Where the disk is not the limit, fio keeps its own faster one.
case "$*" in *--direct=1* | *sync=1*) set -- --clocksource=clock_gettime "$@" ;; esac
# Some CPUs copy several times more slowly into a buffer that is not aligned, as fio's is by default.
result=$(LD_PRELOAD=$timer.so fio --name=peer --iomem_align=4096 --output-format=terse --terse-version=3 --invalidate=0 --fadvise_hint=0 \
    --disk_util=0 --percentile_list=50:99 --group_reporting "$@") || exit
echo "$result" | awk -F';' -v timed="$timed" '/^job;/ { seconds = $2 }
/^3;/ {
    rounded_up = ($9 > $50 ? $9 : $50) / 1000
    if (seconds < 0.99 * rounded_up - 0.001) {
        print "the timer saw " seconds " s, and fio " rounded_up > "/dev/stderr"
        exit 1
    }
    printf "labrun: seconds=%.9f", (seconds < rounded_up ? seconds : rounded_up)
    printf " cpu_us=%f", ($88 + $89) * 10000 / ($8 + $49)
    if (timed) printf " bytes=%.0f", ($6 + $47) * 1024
    split($18, p50, "="); split($19, p99, "=")
    if (p50[2] > 0) printf " p50_us=%d p99_us=%d", p50[2], p99[2]
    print ""
}'
