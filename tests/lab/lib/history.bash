# What the aggregator says it has done, and why.

# events_of KIND [LOG_OPTION...]: prints the node of each such event, oldest first, on one line.
events_of() {
    shealth log --json "${@:2}" | jq -er --arg kind "$1" '[.events[] | select(.event == $kind).node] | join(" ")'
}

# status_says JQ_FILTER
status_says() { shealth status --json | jq -r "$1"; }

# notice NAME: its summary, or nothing if it is ok.
notice() { status_says ".notices[] | select(.name == \"$1\").summary"; }

# why_says NODE JQ_FILTER
why_says() { shealth why --json "$1" | jq -r "$2"; }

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
