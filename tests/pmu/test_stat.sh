#!/bin/sh
# The command on the emulated PMU.
status=0
expect() {
    if [ "$2" = "$3" ]; then
        echo "ok      $1"
    else
        echo "FAILED  $1: '$2' is not '$3'"
        status=1
    fi
}

# usage: column NUMBER STAT_ARGUMENT...   That column of the CSV, on one line.
column() {
    number=$1
    shift
    tally stat --format csv -o - "$@" | sed 1d | cut -d , -f "$number" | xargs
}

short=$(column 2 -e instructions:u spin 1000000)
long=$(column 2 -e instructions:u spin 6000000)
expect "a command's loop is counted exactly" $((long - short)) 10000000
expect "repeats agree" "$(column 2,13 -r 3 -e instructions:u spin 1000000 | tr -d '\r')" "$short,0"
expect "a metric" "$(column 2 -M cpi:u spin 1000000 | cut -d ' ' -f 3)" 2

eight=instructions:u,r08:u,instructions:uH,r08:uH,cpu/inst_retired/u,cpu/inst_retired/uH
eight=$eight,r08:uD,r08:uk
expect "too many events are scaled" "$(column 9 -e "$eight" spin 30000000 | cut -d ' ' -f 1)" scaled
expect "passes count them exactly" \
    "$(column 2 --passes -e "$eight" spin 1000000 | cut -d ' ' -f 1,6,7)" "$short $short $short"

# Not every kernel reports a thread's counts at its end. Either way the rows must add up.
rows=$(column 2 --per-thread -e instructions:u sh -c 'spin 1000000; spin 6000000; exit')
expect "threads add up to the total" $(($(echo "$rows" | sed 's/ / - /g'))) 0

mkdir /sys/fs/cgroup/job
expect "a cgroup without the controller" "$(tally stat -G job true 2>&1 | grep -c subtree_control)" 1
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
in_job='spin 50000000; (echo 0 >/sys/fs/cgroup/job/cgroup.procs; exec spin 2000000); exit'
counted=$(column 2 -G job -e instructions:u sh -c "$in_job")
expect "a cgroup has its members alone" $((counted / 1000000)) 4

expect "the doctor finds six counters" "$(tally doctor | grep -c 'ok  *6 general counters')" 1
expect "... the model" "$(tally doctor | grep -c '^presets  *ok  *arm_ac57')" 1
expect "... and no soft PMU" "$(tally doctor | grep -c 'soft PMU  *missing')" 1
expect "list shows what opens" "$(tally list generic | grep -ce '^  cycles' -e '^  branch-misses')" 1
exit $status
