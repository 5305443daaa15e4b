#!/usr/bin/env bats
# An aggregator on each of two controllers. Slurm itself takes 14 s to take over.

load lib/lab

two_aggregators() {
    cluster_start --backup "$@"
    wait_until 20 aggregators_are 'active ready'
}

slurm_has_saved() { grep -q "$1" "$LAB/exports$LAB_STATE/slurmctld/node_state"; }

metrics_of() { on n1 curl --silent --fail "http://$1:9817/metrics"; }

# stall_at 'scontrol update'|'sinfo': on ctl, the next such command waits until `unstall`.
stall_at() {
    put ctl "/usr/sbin/${1%% *}" 755 <<END
#!/bin/bash
if [[ "\${0##*/} \$*" == "$1"* ]] && mkdir /tmp/stalled; then
    until [[ -e /tmp/stalled/over ]]; do sleep 0.05; done
fi
/usr/bin/\${0##*/} "\$@"
END
}
is_stalled() { on ctl test -d /tmp/stalled; }
unstall() { on ctl touch /tmp/stalled/over; }

# The number of drains that slurmctld on ctl2 has been asked for.
drains_asked() { log_of ctl2 slurmctld | grep -c 'state set to DRAIN' || true; }

@test "standby: it takes over with all that the primary knew, and hands back" {
    two_aggregators --conf MetricsListen=9817 --conf MaxDrained=1 --conf OnIncident=drain
    prints '*aggregator active on ctl, standby ready on ctl2*' shealth status
    prints '*shealth_active 1*shealth_standby_ready{host="ctl2"} 1*shealth_nodes*' metrics_of ctl
    prints '*shealth_active 0*shealth_standby_ready{host="ctl2"} 1' metrics_of ctl2
    fill n2 /tmp
    wait_until 20 is_drained n2
    wait_until 20 slurm_has_saved 'shealth: /tmp full'
    shealth mute dns n1 --for 1h -m 'new resolver'

    crash ctl aggregator
    crash ctl slurmctld
    scontrol takeover || true
    wait_until 60 aggregators_are 'unready active'
    prints 'the standby on ctl could not take over' notice standby
    prints 'new resolver' status_says '.mutes[].why'
    fill n3 /tmp
    wait_until 30 has_action n3 budget
    unfill n3 /tmp
    wait_until 30 has_status n3 ok
    shealth pause -m 'moving back'

    start ctl slurmctld
    start ctl aggregator
    wait_until 60 aggregators_are 'active ready'
    prints 'moving back' status_says .paused.why
    shealth unpause
    unfill n2 /tmp
    wait_until 60 in_service n2
    prints n2 events_of drain
    wait_until 10 prints n2 events_of resume
    prints '*on ctl2 has taken over from ctl*on ctl has taken over from ctl2*' shealth log
    run shealth doctor --json
    [[ $output == *'its aggregators (active on ctl, standby ready on ctl2)'* ]]
}

# bats test_tags=slow
@test "standby: the primary loses power after Slurm took a drain, and before it heard so" {
    two_aggregators
    put ctl /usr/sbin/scontrol 755 <<'END'
#!/bin/bash
/usr/bin/scontrol "$@" || exit
[[ $1 != update ]] || { mkdir /tmp/stalled && sleep 600; }
END
    fill n2 /tmp
    wait_until 20 is_stalled
    freeze ctl aggregator
    wait_until 20 slurm_has_saved 'shealth: /tmp full'
    power_cut ctl
    wait_until 60 aggregators_are 'unready active'
    wait_until 60 prints n2 events_of drain
    prints 0 drains_asked
    unfill n2 /tmp
    wait_until 60 in_service n2
}

# bats test_tags=slow
@test "standby: a primary that was frozen in the middle of a drain wakes, and changes nothing" {
    two_aggregators
    stall_at sinfo
    fill n2 /tmp
    wait_until 20 is_stalled
    freeze ctl aggregator
    unstall # it will wake to a read that shows n2 in service
    wait_until 10 not on ctl pgrep -x sinfo -r R,S,D
    crash ctl slurmctld
    wait_until 60 aggregators_are 'unready active'
    wait_until 60 is_drained n2
    unfill n2 /tmp
    wait_until 60 in_service n2

    thaw ctl aggregator
    wait_until 30 aggregators_are 'ready active'
    holds_for 3 prints 1 drains_asked
    prints n2 events_of drain
    all_nodes has_status ok
}

# bats test_tags=slow
@test "standby: a primary that is cut off in the middle of a drain gives it up" {
    two_aggregators
    stall_at 'scontrol update'
    fill n2 /tmp
    wait_until 20 is_stalled
    isolate ctl
    wait_until 20 has_logged ctl aggregator 'another aggregator may have taken over, so nothing is changed'
    wait_until 60 aggregators_are 'unready active'
    wait_until 90 is_drained n2
    unfill n2 /tmp
    wait_until 90 in_service n2

    crash ctl slurmctld
    end_isolation ctl
    unstall
    wait_until 30 aggregators_are 'ready active'
    holds_for 3 prints 1 drains_asked
    prints n2 events_of drain
}

# bats test_tags=slow
@test "standby: when Slurm has two controllers in control, one aggregator acts" {
    two_aggregators
    freeze ctl slurmctld
    wait_until 90 aggregators_are 'ready active'
    thaw ctl slurmctld
    wait_until 60 slurm_is_on ctl
    crash ctl2 slurmctld
    wait_until 60 aggregators_are 'active ready'
    fill n2 /tmp
    wait_until 60 is_drained n2
    wait_until 10 prints n2 events_of drain
}

# bats test_tags=slow
@test "standby: with a StateDir that is not shared, even a copy, it never acts and says why" {
    cluster_start --backup --conf StateDir=/var/lib/shealth
    wait_until 20 aggregators_are 'active unready'
    prints '*StateDir /var/lib/shealth is not the one that ctl writes*' shealth status
    run shealth doctor
    [[ $output == *'the standby on ctl2 could not take over'* ]]
    stop ctl2 aggregator
    freeze ctl aggregator
    on ctl tar -cC /var/lib/shealth . | on ctl2 tar -xC /var/lib/shealth
    thaw ctl aggregator
    fill n3 /tmp
    wait_until 20 is_drained n3
    wait_until 20 slurm_has_saved 'shealth: /tmp full'
    start ctl2 aggregator

    crash ctl aggregator
    crash ctl slurmctld
    wait_until 60 slurm_is_on ctl2
    fill n2 /tmp
    run on n1 shealth status
    [[ $status == 3 && $output == *'ctl2:'*'cannot take over: StateDir'*'must be shared'* ]]
    holds_for 5 prints 0 drains_asked
    not has_logged ctl2 aggregator 'has taken over'
}

# bats test_tags=slow
@test "standby: a hook with no agent finds it, past a primary that does not answer" {
    cluster_start --backup --no-agents
    wait_until 20 aggregators_are 'active ready'
    freeze ctl aggregator
    crash ctl slurmctld
    wait_until 60 aggregators_are 'unready active'
    fill n2 /tmp
    run on n2 env SLURMD_NODENAME=n2 "$LAB_HOOK"
    [[ $output == 'shealth: /tmp full'* && $output != *aggregator* ]]
    has_status n2 fail
}

# bats test_tags=slow
@test "standby: an aggregator with none goes on through Slurm's takeover, as one that is named does" {
    cluster_start --backup --no-aggregator
    start ctl aggregator
    wait_until 20 aggregators_are 'active absent'
    prints '' notice standby
    crash ctl slurmctld
    wait_until 60 slurm_is_on ctl2
    fill n2 /tmp
    wait_until 90 is_drained n2

    start ctl2 aggregator
    wait_until 30 aggregators_are 'ready active'
    stop ctl aggregator
    local host
    for host in ctl2 n1 n2; do
        on $host tee -a /etc/shealth/shealth.conf <<<Aggregator=ctl2
    done
    restart ctl2 aggregator
    restart n2 agent
    wait_until 20 aggregators_are ''
    unfill n2 /tmp
    wait_until 90 in_service n2
}

# bats test_tags=slow
@test "standby: an incident goes on under its number, and jobs' ends reach the active one" {
    two_aggregators --share /shared
    kill_share /shared
    wait_until 40 prints 'n\[1-3\]' status_says '.incidents[].nodes'
    on slurm@ctl2 env JOBID=7 UID=5000 USERNAME=user JOBNAME=work NODES=n1 JOBSTATE=FAILED EXITCODE=1:0 \
        START=$((EPOCHSECONDS - 2)) END="$EPOCHSECONDS" shealth-jobcomp
    wait_until 20 prints '*n1*' shealth why --job 7
    scontrol takeover || true
    wait_until 60 aggregators_are 'ready active'
    wait_until 30 all_nodes has_action incident
    prints 1 status_says '.incidents[].id'
    prints '*n1*' shealth why --job 7
    each "${NODES[@]}" -- repair_mount /shared
    wait_until 60 prints '' status_says '.incidents[].id'
    prints '' events_of drain
}
