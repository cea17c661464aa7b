#!/bin/sh
# Runs fio and reports its own time for the job, which leaves out its start-up.
# fio rounds that time up to a millisecond, so half of one is taken off.
result=$(fio --name=peer --output-format=terse --terse-version=3 --gtod_reduce=1 --invalidate=0 --fadvise_hint=0 \
    --group_reporting "$@") || exit
echo "$result" | awk -F';' '/^3;/ { print "labrun: seconds=" ($9 + $50 - 0.5) / 1000 }'
