#!/usr/bin/env bash
# Plans for an Itanium 2 within a data range, and reads registers back.
set -euo pipefail

show() {
    printf '\n$ tally %s\n' "$*"
    "$TALLY_BUILD/tally" "$@"
}

show plan --pmu itanium2 -e PAPI_L1_DCH,DATA_EAR_CACHE_LAT8 --drange 0x601010-0x603450
show decode --pmu itanium2 pmc4=0xc828 pmc11=0x60088
