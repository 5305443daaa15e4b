# The lab: a real Slurm cluster in namespaces, one for each test. docs/testing.md lists its helpers.
#
# A test file says `load lib/lab`; a test calls cluster_start; teardown removes everything. Helpers
# return their status explicitly, because bats turns errexit off under `run`, `if` and teardown.

LAB_LIB=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
LAB_CHECKOUT=${LAB_LIB%/tests/lab/lib}
SHEALTH_BUILD=$(realpath -m "${SHEALTH_BUILD:-$LAB_CHECKOUT/build}")

source "$LAB_LIB/wait.bash"
source "$LAB_LIB/release.bash"
source "$LAB_LIB/hosts.bash"
source "$LAB_LIB/daemons.bash"
source "$LAB_LIB/config.bash"
source "$LAB_LIB/queries.bash"
source "$LAB_LIB/history.bash"
source "$LAB_LIB/checks.bash"
source "$LAB_LIB/faults.bash"
source "$LAB_LIB/accounting.bash"
source "$LAB_LIB/jobs.bash"
source "$LAB_LIB/backup.bash"
source "$LAB_LIB/browser.bash"
source "$LAB_LIB/swarm.bash"

# Prints why this machine cannot run the lab, or nothing if it can.
lab_obstacle() {
    local refusal
    if ((EUID != 0)); then
        echo "the lab needs root to make namespaces"
    elif ! refusal=$(unshare --net --mount --uts --ipc --pid --fork --mount-proc \
        ip link add lab type bridge 2>&1); then
        echo "namespaces are not allowed here: $refusal"
    elif [[ ! -c /dev/fuse ]]; then
        echo "the lab needs /dev/fuse for its shared filesystems"
    fi
}

# Returns once every node is idle in Slurm and, if it has an agent, has reported.
cluster_start() {
    _require_lab && _parse_cluster_options "$@" || return
    LAB_ROOT=$(lab_root) && LAB=$(mktemp -d /var/tmp/shealth-lab.XXXXXX) || return
    chmod 755 "$LAB" && mkdir "$LAB"/{disks,log,run} && mkdir -m 1777 "$LAB"/{jobs,sanitizer} &&
        _write_etc && _site_start && _in_parallel _boot "${HOSTS[@]}" &&
        _start_controllers && _in_parallel _start_node "${NODES[@]}" &&
        wait_until 60 all_nodes is_idle || return
    if ((LAB_WITH_AGENTS)); then
        _in_parallel _start_agent "${NODES[@]}" || return
        ((!LAB_WITH_AGGREGATOR)) || wait_until 60 _all_reported
    fi
}

# Removes the cluster. Fails if a shealth program crashed, would not stop or upset a sanitizer.
cluster_stop() {
    [[ -d ${LAB:-} ]] || return 0
    local status=0
    _in_parallel _stop_shealth "${HOSTS[@]}" || status=1
    _site_stop || status=1
    if ((status != 0)) || [[ -n ${BATS_TEST_NAME:-} && -z ${BATS_TEST_COMPLETED:-} ]]; then
        _show_logs >&2
    fi
    sanitizers_are_quiet || status=1
    rm -rf --one-file-system "$LAB"
    LAB=
    return $status
}

# A file that defines its own teardown must end it with cluster_stop.
teardown() {
    cluster_stop
}

sanitizers_are_quiet() {
    ! { grep -rh '' "$LAB/sanitizer" || grep -rE -A20 'runtime error: |Sanitizer: ' "$LAB/log"; } >&2
}

# Leaves out what the daemons say at every start, so that the cause of a failure stands out.
_show_logs() {
    local log lines noise='munged: (Info|Notice)|pmix|sigprocmask|(state|save) file|cons_tres'
    for log in "$LAB"/log/*; do
        lines=$(grep -aEv "$noise" "$log" | tail -n "${LAB_LOG_LINES:-20}")
        [[ -z $lines ]] || printf '==> %s <==\n%s\n' "${log##*/}" "$lines"
    done
}

_require_lab() {
    local obstacle
    obstacle=$(lab_obstacle)
    [[ -n $obstacle ]] || return 0
    if [[ -n ${BATS_TEST_NAME:-} && ${CI:-} != true ]]; then
        skip "$obstacle"
    fi
    fail "$obstacle"
}

_parse_cluster_options() {
    local count=3 i
    LAB_SLURM_LINES=() LAB_SHEALTH_LINES=() LAB_SLURM_HOOKS=() LAB_SHARES=()
    LAB_WITH_AGENTS=1 LAB_WITH_AGGREGATOR=1 LAB_WITH_DNS=0 LAB_WITH_ACCOUNTING=0 LAB_WITH_JOBCOMP=0
    CONTROLLERS=(ctl) LAB_CONSOLE=ctl
    while (($#)); do
        case $1 in
        --nodes) count=$2 && shift ;;
        --slurm) LAB_SLURM_LINES+=("$2") && shift ;;
        --conf) LAB_SHEALTH_LINES+=("$2") && shift ;;
        --hook) LAB_SLURM_HOOKS+=("$2") && shift ;;
        --share) LAB_SHARES+=("$2") && shift ;;
        --dns) LAB_WITH_DNS=1 ;;
        --accounting) LAB_WITH_ACCOUNTING=1 ;;
        --jobcomp) LAB_WITH_JOBCOMP=1 ;;
        --backup) CONTROLLERS=(ctl ctl2) LAB_CONSOLE=ctl2 ;;
        --no-agents) LAB_WITH_AGENTS=0 ;;
        --no-aggregator) LAB_WITH_AGGREGATOR=0 ;;
        --slurm-only) LAB_WITH_AGENTS=0 LAB_WITH_AGGREGATOR=0 ;;
        *) fail "unknown cluster option: $1" || return ;;
        esac
        shift
    done
    [[ $count =~ ^([1-9]|1[0-2])$ ]] || fail "--nodes $count: the lab has 1 to 12 nodes" || return
    [[ ${LAB_BACKEND:=scontrol} =~ ^(scontrol|rest)$ ]] ||
        fail "LAB_BACKEND=$LAB_BACKEND: use scontrol or rest" || return
    if ((LAB_WITH_AGENTS || LAB_WITH_AGGREGATOR)) && [[ ! -x $SHEALTH_BUILD/shealth ]]; then
        fail "no programs in $SHEALTH_BUILD: build them, or set SHEALTH_BUILD" || return
    fi
    NODES=()
    for ((i = 1; i <= count; i++)); do
        NODES+=("n$i")
    done
    HOSTS=("${CONTROLLERS[@]}" "${NODES[@]}")
}

_start_controllers() {
    if _has_backup; then
        _start_one_of_two ctl && _start_one_of_two ctl2
    else
        _start_controller
    fi
}

_start_controller() {
    if ((LAB_WITH_DNS)); then
        start ctl dnsmasq || return
    fi
    start ctl munged || return
    if ((LAB_WITH_ACCOUNTING)); then
        _start_accounting || return
    fi
    start ctl slurmctld || return
    if [[ $LAB_BACKEND == rest ]]; then
        _write_rest_token && start ctl slurmrestd || return
    fi
    ((!LAB_WITH_AGGREGATOR)) || start ctl aggregator
}

# _start_node NODE [SLURMD_ARG...]
_start_node() {
    local path
    for path in "${LAB_SHARES[@]}"; do
        mount_share "$1" "$path" || return
    done
    start "$1" munged && start "$1" slurmd "${@:2}"
}

_start_agent() {
    start "$1" agent
}

_all_reported() {
    shealth status --all --json | jq -en --args '
        $ARGS.positional - [input.nodes[] | select(.status | IN("ok", "warn", "fail")).node] == []
    ' "${NODES[@]}" >/dev/null
}

# A clean exit is also what makes LeakSanitizer look.
_stop_shealth() {
    local daemon status
    for daemon in agent aggregator; do
        if is_running "$1" $daemon; then
            stop "$1" $daemon && status=$(exit_status_of "$1" $daemon) || return
            ((status == 0)) || fail "$1: $daemon exited $status on SIGTERM" || return
        elif status=$(exit_status_of "$1" $daemon 2>/dev/null); then
            # 137 is SIGKILL, which tests send on purpose.
            ((status < 128 || status == 137)) ||
                fail "$1: $daemon died of signal $((status - 128))" || return
        fi
    done
}

# _in_parallel FUNCTION HOST...
_in_parallel() {
    local host pid pids=() status=0
    for host in "${@:2}"; do
        "$1" "$host" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid" || status=1
    done
    return $status
}
