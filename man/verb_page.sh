#!/bin/sh
# usage: verb_page.sh TALLY VERB PAGE
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# help2man wants GNU's spelling of the usage lines, and a program of the page's name.
"$1" "$2" --help | sed -E 's/^usage:/Usage:/; 2,4s/^ +(tally )/  or: \1/' >"$scratch/help"
printf '#!/bin/sh\ncat "%s/help"\n' "$scratch" >"$scratch/tally-$2"
chmod +x "$scratch/tally-$2"
printf '[see also]\n.BR tally (1)\n' >"$scratch/more"
help2man --no-info --locale=C --output="$3" --include="$scratch/more" \
    --name="$("$1" --help | sed -n "s/^  $2  *//p")" \
    --version-string="$("$1" --version)" --source="$("$1" --version)" "$scratch/tally-$2"
sed -i "s/^\.B tally-$2\$/.B tally/; s/^\.TH [^ ]*/.TH TALLY-$(echo "$2" | tr '[:lower:]' '[:upper:]')/
    s/^tally \\\\- /tally-$2 \\\\- /" "$3"
