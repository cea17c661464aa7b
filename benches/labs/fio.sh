#!/bin/sh
# Runs fio and reports its own time for the job, which leaves out its start-up, and its CPU time for an operation.
# fio rounds that time up to a millisecond, so half of one is taken off. A job that runs for a time also reports its bytes.
case "$*" in *--time_based*) timed=1 ;; esac
case "$*" in *--lat_percentiles*) ;; *) set -- --gtod_reduce=1 "$@" ;; esac
# Choosing a clock spares a tenth of a second of start-up. Where the disk is not the limit, fio keeps its own faster one.
case "$*" in *--direct=1* | *sync=1*) set -- --clocksource=clock_gettime "$@" ;; esac
result=$(fio --name=peer --output-format=terse --terse-version=3 --invalidate=0 --fadvise_hint=0 --disk_util=0 \
    --percentile_list=50:99 --group_reporting "$@") || exit
echo "$result" | awk -F';' -v timed="$timed" '/^3;/ {
    printf "labrun: seconds=%f cpu_us=%f", (($9 > $50 ? $9 : $50) - 0.5) / 1000, ($88 + $89) * 10000 / ($8 + $49)
    if (timed) printf " bytes=%.0f", ($6 + $47) * 1024
    split($18, p50, "="); split($19, p99, "=")
    if (p50[2] > 0) printf " p50_us=%d p99_us=%d", p50[2], p99[2]
    print ""
}'
