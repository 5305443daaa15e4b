#!/usr/bin/env bats
# The hook as Prolog and Epilog: no job is lost to a node that has just broken.

load lib/lab

job_states() { squeue --noheader --states=all --array --format=%T | sort | uniq -c | xargs; }

@test "prolog: of 100 short jobs on 4 nodes, none that starts after a mount has gone fails" {
    cluster_start --nodes 4 --share /shared --hook Prolog --hook Epilog --conf Interval=1h \
        --slurm 'NodeName=n[1-4] CPUs=2' --slurm SlurmdParameters=config_overrides
    submit_job 'mountpoint -q /shared && sleep 1' --array=1-100
    wait_until 60 prints '*COMPLETED*' job_states
    lose_mount n2 /shared
    # Those that had passed their Prolog by then are beyond help: at most one for each CPU.
    in_flight=$(squeue --noheader --array --states=all --nodelist=n2 --format=%i)
    wait_until 180 prints '' squeue --noheader
    for job in $(squeue --noheader --array --states=FAILED --format=%i); do
        grep -qx "$job" <<<"$in_flight"
    done
    prints '@(100 COMPLETED|99 COMPLETED 1 FAILED|98 COMPLETED 2 FAILED)' job_states
    is_drained n2 'shealth: /shared not mounted*'
}

# bats test_tags=core
@test "prolog: a job that lands on a node as it breaks is requeued, and the reason stays ours" {
    cluster_start --nodes 2 --hook Prolog --conf Interval=1h
    on n1 chmod 755 /tmp
    job=$(submit_job true)
    wait_until 90 prints COMPLETED job_state "$job"
    prints n2 job_node "$job"
    prints '*Restarts=1*' scontrol show job "$job"
    is_drained n1 'shealth: /tmp not writable by users*'
}

@test "prolog: the gate closes only on a drained node, with or without an agent" {
    cluster_start --hook Prolog --conf Interval=1h --conf MaxDrained=2
    as_slurm_runs n1 prolog
    stop n2 agent
    for node in n1 n2; do
        on $node chmod 755 /tmp
        gate_closes $node
        is_drained $node 'shealth: /tmp not writable*'
        as_slurm_runs $node epilog
    done
    on n3 chmod 755 /tmp
    as_slurm_runs n3 prolog
    wait_until 20 has_action n3 budget
    freeze ctl slurmctld
    as_slurm_runs n1 prolog
    thaw ctl slurmctld
    reload_with Mode=observe
    wait_until 20 prints observe status_says .mode
    as_slurm_runs n1 prolog
    stop ctl aggregator
    as_slurm_runs n1 prolog
    as_slurm_runs n2 prolog
}

@test "prolog: without nohold_on_prolog_fail the gate stays open" {
    cluster_start --nodes 2
    on n1 chmod 755 /tmp
    wait_until 20 is_drained n1
    as_slurm_runs n1 prolog
}
