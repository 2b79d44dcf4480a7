#!/usr/bin/env bash
# A program's regions, and whether one command really does more than another.
set -euo pipefail
cd "$TALLY_BUILD"

printf '\n$ examples/regions\n'
examples/regions >/dev/null
printf "\n$ tally compare 'gzip -1 -c tally' 'gzip -2 -c tally'\n"
./tally compare 'gzip -1 -c tally' 'gzip -2 -c tally'
