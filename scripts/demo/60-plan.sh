#!/usr/bin/env bash
# Places events on a Pentium 4's registers, and reads registers back. Needs no such processor.
set -euo pipefail

show() {
    printf '\n$ tally %s\n' "$*"
    "$TALLY_BUILD/tally" "$@"
}
show plan --pmu netburst_p -e cycles,instructions,PAPI_LD_INS,PAPI_SR_INS
show decode --pmu netburst_p config=0x4a0002000000a001
