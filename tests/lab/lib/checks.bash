# What `shealth check` and the hook find on a node.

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

# as_slurm_runs NODE prolog|epilog
as_slurm_runs() { on "$1" env SLURM_SCRIPT_CONTEXT="$2_slurmd" SLURMD_NODENAME="$1" shealth-hook; }

# gate_closes NODE: a gate that runs out of time lets the job in, so only a slow attempt is repeated.
gate_closes() {
    local began said status
    for _ in 1 2 3; do
        began=${EPOCHREALTIME/[.,]/} status=0
        said=$(as_slurm_runs "$1" prolog 2>&1) || status=$?
        ((status == 0 && ${EPOCHREALTIME/[.,]/} - began >= 500000)) || break
    done
    [[ $status == 1 && $said == *'the job is requeued'* ]] || fail "the hook exited $status: $said"
}
