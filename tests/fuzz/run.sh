#!/usr/bin/env bash
# usage: tests/fuzz/run.sh BUILD TARGET [LIBFUZZER-OPTION...]
# Runs one target. What it learns stays in BUILD/corpus/TARGET, and so does an input that fails.
set -euo pipefail
here=$(dirname "$0")
build=$1 target=$2
shift 2
corpus=$build/corpus/$target

PYTHONPATH=$here/../support "${PYTHON:-python3}" "$here/seeds.py" "$target" "$corpus/inputs"
if "$build/tests/fuzz/$target" -max_len=8192 -timeout=60 -malloc_limit_mb=1024 \
    -artifact_prefix="$corpus/" "$@" "$corpus/inputs" 2>"$corpus/log"; then
    echo "$target: $(tail -n 1 "$corpus/log")"
else
    grep -v '^#[0-9]' "$corpus/log" | tail -n 80
    exit 1
fi
