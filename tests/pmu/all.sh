#!/bin/sh
# Runs every test of the emulated machine, and fails if one does.
status=0
for test in test_*; do
    echo "== $test"
    case $test in
    *.sh) sh "$test" ;;
    *) "./$test" ;;
    esac || status=1
done
exit $status
