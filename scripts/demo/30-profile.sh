#!/usr/bin/env bash
# Samples a real program, and makes a flame graph of it.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
page=$TALLY_BUILD/flame.html
cd "$scratch"
seq 400000 >numbers

printf '\n$ tally record --html flame.html -- sort -R -o shuffled numbers\n'
"$TALLY_BUILD/tally" record --html "$page" -- sort -R -o shuffled numbers
printf '\n$ tally report --by dso\n'
"$TALLY_BUILD/tally" report --by dso
