#!/usr/bin/env bash
# A PAPI program on tally: first what can be counted exactly, then with the cache model.
set -euo pipefail

for backend in auto soft; do
    printf '\n$ TALLY_BACKEND=%s examples/papi/dot\n' "$backend"
    TALLY_BACKEND=$backend "$TALLY_BUILD/examples/papi/dot"
done
