#!/bin/sh
# Regions and compare on the emulated PMU.
status=0
# usage: within WHAT VALUE LEAST MOST
within() {
    if [ "$2" -ge "$3" ] && [ "$2" -le "$4" ]; then
        echo "ok      $1: $2"
    else
        echo "FAILED  $1: '$2' is not from $3 to $4"
        status=1
    fi
}

# usage: first KEY EVENTS EXTRA_TURNS   That key of the inner region's first event.
first() {
    TALLY_OUTPUT=- TALLY_EVENTS=$2 region_scenes spinning "$3" | grep -A 1 '{"name": "inner"' |
        sed -n "2s/.*\"$1\": \"*\([a-z0-9]*\).*/\1/p"
}

# Three calls, each of 200,000 turns and of one read's instructions.
short=$(first value instructions:u 0)
within "a region holds its loop and little else" "$short" 1200000 1201500
within "turns are counted exactly" $(($(first value instructions:u 1000) - short)) 6000 6000

many=instructions:u,r08:u,instructions:uH,r08:uH,cpu/inst_retired/u,cpu/inst_retired/uH
many=$many,r08:uD,r08:uk,r08:ukH,instructions:uk
within "multiplexed counts are marked" "$(first quality "$many" 20000000 | grep -c scaled)" 1 1
within "and scaled" "$(first value "$many" 20000000)" 110000000 132000000

rows=$(tally compare -q -e instructions:u --fail-above 0.5% --format csv \
    'spin 1000000' 'spin 1010000' 2>/dev/null)
within "one percent fails the gate" $? 1 1
within "by the exact difference" "$(echo "$rows" | sed 1d | cut -d , -f 10)" 20000 20000
within "after few runs" "$(echo "$rows" | sed 1d | cut -d , -f 6)" 3 3
exit $status
