#!/bin/sh
# tally record on the emulated PMU. It sorts after test_stat.sh, which needs untouched cgroups.
status=0
# usage: expect WHAT PATTERN COMMAND...   Some line of the command's output must match.
expect() {
    what=$1 pattern=$2
    shift 2
    if "$@" 2>&1 | tee /tmp/output | grep -Eq "$pattern"; then
        echo "ok      $what"
    else
        echo "FAILED  $what: no '$pattern' in: $(cat /tmp/output)"
        status=1
    fi
}

cd /tmp || exit
tally record -q -e cycles:u -c 4000000 spin 100100000
expect "one sample a period" '^spin,[0-9.]+,100,400000000' tally report --by symbol --format csv
expect "annotate finds the loop" '┏> +subs x[0-9]+, x[0-9]+, #1' tally annotate
expect "... and names a call" 'bl #0x[0-9a-f]+ <spin>' \
    sh -c 'tally record -q -g spin 5000000 && tally annotate --all main'
tally record -q -g spin 50000000
expect "cycles are the default" '^cycles,' tally report --by event --format csv
expect "stacks on Arm" '_start;.*;main;spin [0-9]+' tally report --format folded
expect ":P takes what precision there is" 'wrote [0-9]+ samples' tally record -e cycles:P spin 5000000
expect "... and no branches" 'no history of branches' tally record -b spin 1

mkdir /sys/fs/cgroup/sampled
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
tally record -q -G sampled -e cycles:u -c 1000000 sh -c \
    'spin 50000000; (echo 0 >/sys/fs/cgroup/sampled/cgroup.procs; exec spin 5100000); exit'
expect "a cgroup has its members alone" '^spin,[0-9.]+,2[01],' tally report --by symbol --format csv

rate=$(cat /proc/sys/kernel/perf_event_max_sample_rate)
echo 500 >/proc/sys/kernel/perf_event_max_sample_rate
expect "throttling is shown" 'paused sampling [0-9]+ times' \
    tally record -e cycles:u -c 100000 spin 50000000
echo "$rate" >/proc/sys/kernel/perf_event_max_sample_rate

mkdir small && mount -t tmpfs -o size=64k small small
expect "a full disk is named" 'No space left' \
    tally record -o small/perf.data -e cycles:u -c 100000 spin 100000000
expect "... and leaves the samples before it" '^spin,[0-9.]+,1[0-9]{3},' \
    tally report --by symbol --format csv small/perf.data
exit $status
