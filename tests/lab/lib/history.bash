# What the aggregator says it has done, and why.

# says JQ_FILTER COMMAND [ARG...]: fails if there is no answer, so that "nothing" is never taken on
# trust. The exit status of a command that answered is about the cluster, and is ignored.
says() {
    local reply
    reply=$(shealth "${@:2}" --json) || true
    [[ $reply == '{'* ]] || fail "shealth ${*:2} gave no answer" || return
    jq -r "$1" <<<"$reply"
}

# events_of KIND [LOG_OPTION...]: prints the node of each such event, oldest first, on one line.
events_of() { says "[.events[] | select(.event == \"$1\").node] | join(\" \")" log "${@:2}"; }

# status_says JQ_FILTER
status_says() { says "$1" status; }

# notice NAME: its summary, or nothing if it is ok.
notice() { status_says ".notices[] | select(.name == \"$1\").summary"; }

# aggregators_are STATES: of ctl and ctl2, as a node is told.
aggregators_are() {
    on n1 shealth status --json | jq -en --arg states "$1" 'input | [.aggregators[].state] | join(" ") == $states'
}

# why_says NODE JQ_FILTER
why_says() { says "$2" why "$1"; }

# has_action NODE GLOB: the code of what shealth does about the node, or why it does not.
has_action() { prints "$2" why_says "$1" .action.code; }

# reload_with LINE...: appends to the controller's shealth.conf.
reload_with() {
    printf '%s\n' "$@" | on ctl tee -a /etc/shealth/shealth.conf >/dev/null && signal ctl aggregator HUP
}

# each NODES... -- COMMAND [ARG...]: runs COMMAND NODE ARG... for all of them at once.
each() {
    local nodes=() node pids=() pid
    while [[ $1 != -- ]]; do
        nodes+=("$1") && shift
    done
    for node in "${nodes[@]}"; do
        "$2" "$node" "${@:3}" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid" || return
    done
}

# edit_conf HOST SED_SCRIPT: changes that host's shealth.conf.
edit_conf() { on "$1" sed -i "$2" /etc/shealth/shealth.conf; }

# A site's check, with more keys if given, that fails on a node from `spoil NODE WORDS` to `mend NODE`.
site_check() { echo "Check=command Name=site Run=\"sh -c '! cat /run/broken 2>/dev/null'\" Exit=0 $*"; }
spoil() { put "$1" /run/broken <<<"${2:-bad fan}"; }
mend() { on "$1" rm /run/broken; }
