# What Slurm and shealth say about the cluster, and jobs.
#
# A condition is false when its question cannot be asked. So to show that a node is not drained, use
# in_service: `not is_drained` would also hold with slurmctld down.

shealth() { on "$LAB_CONSOLE" shealth "$@"; }
scontrol() { on "$LAB_CONSOLE" scontrol "$@"; }
sinfo() { on "$LAB_CONSOLE" sinfo "$@"; }
squeue() { on "$LAB_CONSOLE" squeue "$@"; }
scancel() { on "$LAB_CONSOLE" scancel "$@"; }
sbatch() { on user@"$LAB_CONSOLE" sbatch "$@"; }
srun() { on user@"$LAB_CONSOLE" srun "$@"; }

# all_nodes COMMAND [ARG...]: runs COMMAND NODE ARG... for each node, up to the first failure.
all_nodes() {
    local node
    for node in "${NODES[@]}"; do
        "$1" "$node" "${@:2}" || return
    done
}

# Prints, for example, IDLE or DOWN+DRAIN+NOT_RESPONDING.
state_of() {
    [[ $(scontrol show node "$1") =~ \ State=([^ ]+) ]] && echo "${BASH_REMATCH[1]}"
}

# Slurm 24.11 can keep a reason after the drain is lifted: only the state says what is drained.
reason_of() {
    local reasons
    reasons=$(sinfo --noheader --Node --nodes="$1" --format=%E) || return
    reasons=${reasons%%$'\n'*} # one line for each partition
    [[ $reasons == none ]] || echo "$reasons"
}

# Prints the drained nodes on one line: `n1 n3`.
drained_nodes() {
    local drained
    drained=$(sinfo --noheader --Node --states=drain --format=%N) && sort -uV <<<"$drained" | xargs
}

node_status() {
    shealth status --all --json | jq -ern --arg node "$1" 'input.nodes[] | select(.node == $node).status'
}

# check_status NODE CHECK
check_status() {
    shealth status --all --json | jq -ern --arg node "$1" --arg check "$2" \
        'input.nodes[] | select(.node == $node).checks[] | select(.name == $check).status'
}

# prints GLOB COMMAND...: the command succeeds and its whole output matches.
prints() {
    local seen
    seen=$("${@:2}") || fail "${*:2} failed${seen:+: $seen}" || return
    # shellcheck disable=SC2053 # a glob is wanted
    [[ $seen == $1 ]] || fail "${*:2} printed '$seen', not '$1'"
}

is_idle() { prints IDLE state_of "$1"; }
in_service() { prints '@(IDLE|MIXED|ALLOCATED)?(+COMPLETING)' state_of "$1"; }
has_status() { prints "$2" node_status "$1"; }

# is_drained NODE [REASON_GLOB]
is_drained() {
    prints '*+DRAIN*' state_of "$1" && prints "${2:-*}" reason_of "$1"
}

# run_job [SRUN_OPTION...]: runs a job as the ordinary user, and prints each node that it ran on.
run_job() {
    srun --quiet --immediate=20 "$@" hostname | sort -V
    return "${PIPESTATUS[0]}"
}

# submit_job SCRIPT [SBATCH_OPTION...]: prints the job's id. Its output goes to $LAB/jobs/ID.
submit_job() {
    sbatch --parsable --output="$LAB/jobs/%j" "${@:2}" --wrap="$1"
}

job_state() { squeue --noheader --states=all --jobs="$1" --format=%T; }
job_node() { squeue --noheader --states=all --jobs="$1" --format=%N; }

# The versions of the API that slurmrestd has, oldest first.
rest_versions() {
    case $(slurm_version) in
    22.05*) echo v0.0.38 ;;
    *) on slurmrestd@ctl slurmrestd -d list 2>&1 | grep -o 'v0\.0\.[0-9]*' | sort -u ;;
    esac
}
