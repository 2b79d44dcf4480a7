#!/bin/sh
# In the emulated machine: the same binaries on Debian's PAPI and on the drop-in.
set -e
mkdir -p tally-papi
cp drop-in tally-papi/libpapi.so.7.0

for program in papi_codes papi_counts; do
    ./$program >/tmp/$program.papi
    tally run -- ./$program >/tmp/$program.tally
done
diff /tmp/papi_codes.papi /tmp/papi_codes.tally
echo "ok      $(wc -l </tmp/papi_codes.tally) lines of return codes are PAPI's"

cd /tmp
grep -v ^own papi_counts.papi >expected
grep -v ^own papi_counts.tally | diff expected -
grep -qx "instructions 4000000" expected
grep -qx "overflows 40" expected
echo "ok      the counts are PAPI's: $(xargs <expected)"

theirs=$(sed -n 's/^own //p' papi_counts.papi)
ours=$(sed -n 's/^own //p' papi_counts.tally)
echo "        a start and stop add $ours instructions, and PAPI's $theirs"
[ "$ours" -gt 0 ] && [ "$ours" -lt 500 ]
