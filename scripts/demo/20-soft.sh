#!/usr/bin/env bash
# Counts two matrix multiplies exactly, whether or not this machine has a PMU.
set -euo pipefail
[ -e "$TALLY_BUILD/libtally-soft.so" ] || exit 0
multiply=$TALLY_BUILD/examples/multiply

printf '\n$ TALLY_BACKEND=soft examples/multiply    (256 x 256, so 2 * 256^3 = 33554432 FLOPs)\n'
TALLY_BACKEND=soft "$multiply"
for function in naive blocked; do
    printf '\n$ tally stat --backend soft -e loads,L1-dcache-load-misses -M roofline'
    printf ' -- examples/multiply %s\n' "$function"
    "$TALLY_BUILD/tally" stat --backend soft -e loads,L1-dcache-load-misses -M roofline \
        -- "$multiply" "$function"
done
