# Bash completion for tally. Verbs, options and names all come from the command itself.

# usage: _tally_events TALLY [LIST_ARGUMENT...]
_tally_events() {
    "$1" list --format csv "${@:2}" 2>/dev/null |
        awk -F, 'NR > 1 && $3 != "metric" { print $1 ($2 == "" ? "" : ":" $2) }'
}

_tally() {
    # Bash parts words at colons, which event names hold, so split the line ourselves.
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    local tally=${words[0]} verb=${words[1]} word=${words[-1]} before=${words[-2]}
    local choices head="" model=()
    [[ ! $line =~ --pmu[\ =]+([[:alnum:]_/-]+) ]] || model=(--pmu "${BASH_REMATCH[1]}")

    COMPREPLY=()
    if [[ ${#words[@]} == 2 || $verb == help ]]; then
        choices=$("$tally" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $line == *" -- "* ]]; then
        return
    elif [[ $before == -e || $before == --events ]]; then
        head=${word%"${word##*,}"}
        # A search also finds tracepoints.
        choices=$(_tally_events "$tally" "${model[@]}" -- "${word##*,}*")
        [[ $choices ]] || choices=$(_tally_events "$tally" "${model[@]}")
    elif [[ $before == -M || $before == --metrics ]]; then
        head=${word%"${word##*,}"}
        choices=$("$tally" list metric --format json | sed -nE 's/^ *"(name|group)": "(.*)",$/\2/p')
    elif [[ $before == --backend ]]; then
        choices="auto kernel soft registers"
    elif [[ $before == --format ]]; then
        choices=$("$tally" "$verb" --help | grep -owE 'table|json|csv|markdown|folded|pprof|html|callgrind|script')
    elif [[ $word == -* ]]; then
        choices=$("$tally" "$verb" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')
    else
        return
    fi

    # Names are data: compgen -W would expand them.
    local choice kept=""
    [[ $COMP_WORDBREAKS != *:* ]] || kept=${word%"${word##*:}"}
    while read -r choice; do
        choice=$head$choice
        [[ ${choice,,} != "${word,,}"* ]] || COMPREPLY+=("${choice:${#kept}}")
    done < <(tr ' ' '\n' <<<"$choices" | sort -u)
}

complete -o default -F _tally tally
