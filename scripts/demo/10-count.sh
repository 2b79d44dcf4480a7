#!/usr/bin/env bash
# Counts a real program, and shows what this machine allows.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$TALLY_BUILD/tally" "$scratch/file"

printf '\n$ tally doctor\n'
"$TALLY_BUILD/tally" doctor
printf '\n$ tally stat -- gzip -k file\n'
(cd "$scratch" && "$TALLY_BUILD/tally" stat -- gzip -k file)
