#!/usr/bin/env bash
# Decodes a made-up IBS sample of Zen 4: a load from another node's DRAM. Needs no such processor.
set -euo pipefail

words=(decode --pmu ibs --set family=0x19 --set model=0x11 data2=0x13 data3=0x19001160081)
printf '\n$ tally %s\n' "${words[*]}"
"$TALLY_BUILD/tally" "${words[@]}"
