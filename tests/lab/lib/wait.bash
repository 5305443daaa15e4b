# Waiting on conditions. A condition is any command; it runs in a subshell.

fail() {
    echo "$*" >&2
    return 1
}

# A bare `! command` never fails a bats test; this does. A command that could not be run proves nothing.
not() {
    local status=0
    "$@" || status=$?
    ((status != 0 && status != 126 && status != 127))
}

# wait_until SECONDS COMMAND...: on giving up, shows what the command last printed.
wait_until() {
    local deadline=$((${EPOCHREALTIME/[.,]/} + $1 * 1000000)) pause=20 seen
    until seen=$("${@:2}" 2>&1); do
        ((${EPOCHREALTIME/[.,]/} < deadline)) ||
            fail "still false after $1 s: ${*:2}${seen:+$'\n'$seen}" || return
        # Backing off leaves the processor to the other tests' clusters.
        sleep "${pause}e-3"
        pause=$((pause < 200 ? pause * 2 : pause))
    done
}

# holds_for SECONDS COMMAND...: for showing that something does not happen.
holds_for() {
    local deadline=$((${EPOCHREALTIME/[.,]/} + $1 * 1000000)) seen
    while seen=$("${@:2}" 2>&1); do
        ((${EPOCHREALTIME/[.,]/} < deadline)) || return 0
        sleep 0.3
    done
    fail "did not hold for $1 s: ${*:2}${seen:+$'\n'$seen}"
}
