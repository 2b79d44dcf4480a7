#!/bin/sh
# `doctor --verify` on the emulated PMU. It counts instructions, and takes the codes of the
# Cortex-A57's other events without ever counting them.
verdicts=$(tally doctor --verify --format csv -e instructions,loads,flops)
status=$?
found=$(echo "$verdicts" | sed 1d | cut -d , -f 3 | xargs)
if [ "$status $found" != "1 right wrong unchecked" ]; then
    echo "FAILED  exit status $status, and: $verdicts"
    exit 1
fi
echo "ok      instructions are right, loads are wrong, and flops cannot be counted"
