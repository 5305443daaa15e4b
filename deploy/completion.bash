# Bash completion for shealth. Commands, options and check types come from the program itself.

_shealth_commands() {
    "$1" --help | awk '/^  [a-z]/ { print $1 }'
}

# _shealth_options PROGRAM [COMMAND...]
_shealth_options() {
    echo --help
    "$@" --help 2>/dev/null | sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p'
}

_shealth_check_types() {
    "$1" checks | sed -n 's/^Check=\([a-z]*\):.*/\1/p'
}

# Asks the aggregator, which costs slurmctld nothing, and does not wait long for it.
_shealth_nodes() {
    timeout 2 "$@" map --json 2>/dev/null | grep -o '"node": *"[^"]*' | sed 's/.*"//'
}

# Prints the words that fit, one a line. Uses the variables of _shealth.
_shealth_candidates() {
    case $previous in
    -f | --config | --sacct | --events) compgen -f -- "$current" ;;
    -N | --node) _shealth_nodes "${program[@]}" ;;
    --by)
        printf '%s\n' switch partition
        [[ ${words[0]:-} != report ]] || printf '%s\n' cause node month day
        ;;
    --status) printf '%s\n' ok warn fail unknown silent off unmonitored out ;;
    --nodes | -p | --partition) ;;
    --check) _shealth_check_types "${program[@]}" ;;
    --since | --for | --incident | -m | --message) ;;
    -j | --job | --tolerance | --until) ;;
    *) _shealth_operands ;;
    esac
}

_shealth_operands() {
    if [[ $current == -* ]]; then
        ((${#words[@]})) || echo --version
        _shealth_options "${program[0]}" "${words[@]:0:2}"
        return
    fi
    case ${words[*]} in
    '') _shealth_commands "${program[@]}" ;;
    config) echo suggest ;;
    checks) _shealth_check_types "${program[@]}" ;;
    mute | unmute) echo all && _shealth_check_types "${program[@]}" ;;
    import-nhc | doctor*) compgen -f -- "$current" ;;
    diff*) if [[ $previous == --csv ]]; then compgen -f -- "$current"; else _shealth_nodes "${program[@]}"; fi ;;
    why | status* | map* | log* | top* | report* | jobs* | recheck* | drain* | resume* | mute* | unmute*)
        _shealth_nodes "${program[@]}"
        ;;
    esac
}

_shealth() {
    local program=("$1") current=$2 previous=$3 words=() candidate i
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        -f | --config) program+=(-f "${COMP_WORDS[++i]}") ;;
        -N | --node | --by | --check | --since | --for | --incident | -m | --message) ((++i)) ;;
        --sacct | -j | --job | --tolerance | --until) ((++i)) ;;
        --events | --nodes | -p | --partition | --status) ((++i)) ;;
        -*) ;;
        *) words+=("${COMP_WORDS[i]}") ;;
        esac
    done
    COMPREPLY=()
    # Not `compgen -W`, which would expand what a node or a file is called.
    while IFS= read -r candidate; do
        [[ $candidate != "$current"* ]] || COMPREPLY+=("$candidate")
    done < <(_shealth_candidates | sort -u)
}

complete -o filenames -F _shealth shealth
