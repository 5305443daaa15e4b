# What `shealth check` finds on a node, with no daemon involved.

# findings HOST [OPTION...]: prints `CHECK STATUS SUMMARY` for each check that is not ok.
findings() {
    local report
    report=$(on "$1" shealth check --json "${@:2}") || (($? < 4)) || return
    jq -rn 'input.checks[] | select(.status != "ok") | "\(.name) \(.status) \(.summary)"' <<<"$report"
}

# finds HOST [GLOB...]: one glob for each finding, in the checks' order. Nothing else is found.
finds() {
    local IFS=$'\n'
    local wanted=${*:2}
    IFS=' ' prints "$wanted" findings "$1"
}
