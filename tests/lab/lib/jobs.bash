# Several users' jobs, and what shealth knows of them.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

# submit_as USER SCRIPT [SBATCH_OPTION...]: prints the job's id.
submit_as() { on "$1@$LAB_CONSOLE" sbatch --parsable --output=/dev/null "${@:3}" --wrap="$2"; }

# submit_in_turns COUNT SCRIPT: that many jobs, from `user` and `user2` in turns.
submit_in_turns() {
    on "$LAB_CONSOLE" bash -c 'users=(user user2)
        for ((i = 0; i < $0; i++)); do
            setpriv --reuid=${users[i % 2]} --regid=${users[i % 2]} --clear-groups \
                sbatch --quiet --output=/dev/null --wrap="$1" || exit
        done' "$1" "$2"
}

# run_as USER NODES COUNT SCRIPT [SRUN_OPTION...]: jobs one after another, however they end.
run_as() {
    on "$1@$LAB_CONSOLE" bash -c 'for ((i = 0; i < $1; i++)); do
        srun --quiet --immediate=20 --nodelist="$0" "${@:3}" sh -c "$2" 2>/dev/null || :
    done' "${@:2}"
}

queue_is_empty() { prints '' squeue --noheader; }

# jobs_in_state STATE: how many.
jobs_in_state() { squeue --noheader --states="$1" --format=%i | wc -l; }

# jobs_say JQ_FILTER [JOBS_OPTION...]
jobs_say() { says "$1" jobs "${@:2}"; }

# knows_jobs COUNT
knows_jobs() { prints "$1" jobs_say .jobs; }
