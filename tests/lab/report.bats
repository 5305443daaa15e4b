#!/usr/bin/env bats
# The report on a live cluster, and the filters of status.

bats_require_minimum_version 1.5.0
load lib/lab

# reports EXPECTED FILTER [OPTION...]
reports() {
    local got
    got=$(shealth report --json "${@:3}" | jq -c "$2") && echo "$got" && [[ $got == "$1" ]]
}

@test "every outage is counted, whoever caused it, across a restart; maintenance is apart" {
    cluster_start --nodes 4 --slurm 'PartitionName=main Nodes=ALL Default=YES' --slurm 'PartitionName=gpu Nodes=n[1-2]'
    fill n1 /tmp
    scontrol update NodeName=n2 State=DOWN Reason='=cable 7'
    scontrol create reservation StartTime=now Duration=10 Users=root Flags=MAINT Nodes=n3
    wait_until 20 reports '[2,2,true]' '[.outages, .open, .planned_node_hours > 0]'

    prints n1 shealth status --hostlist --check disk
    prints n1 shealth status --hostlist --status fail,silent --partition gpu
    prints 'n\[3-4\]' shealth status --hostlist --status ok 'n[3-4]'
    run -3 shealth status --partition gpus
    [[ $output == *'no partition named gpus' ]]

    stop ctl aggregator
    local stopped=$EPOCHSECONDS
    wait_until 20 eval '((EPOCHSECONDS > stopped + 7))' # longer than three reads of Slurm
    start ctl aggregator
    unfill n1 /tmp
    wait_until 30 reports '[2,1,2]' '[.outages, .open, (.no_data | length)]'
    shealth drain n1 -m 'fan 2'
    wait_until 20 reports '[["gpu",2,3,1],["main",4,3,1]]' '[.groups[] | [.name, .nodes, .outages, .relapses]] | sort' --by partition
    prints '*No data*Reason*/tmp full*By*shealth*Evidence*disk:/tmp fail*a relapse*fan 2*By*root*' shealth report n1
    prints "*"$'\n'"'=cable 7,1,1,*" shealth report --csv

    local stop_time
    stop_time=$(date -u -d "@$((stopped + 1))" +%FT%TZ)
    reports 1 .outages --since "$stop_time"
    run -0 shealth log n1 --until "$stop_time"
    [[ $output == *'/tmp full'* && $output != *'fan 2'* ]]
    run -0 shealth log n1 --since "$stop_time"
    [[ $output == *'fan 2'* && $output != *' fail '* ]]

    echo PrivateData=events | on ctl tee -a /etc/slurm/slurm.conf
    wait_until 20 not on user@ctl shealth report
    run -3 on user@ctl shealth report
    [[ $output == *PrivateData* ]]
    prints '*cable 7*' shealth log
    run -0 on user@ctl shealth log
    [[ $output == *'/tmp full'* && $output != *'cable 7'* ]]
}

# bats test_tags=slow
@test "slurmdbd's own events give the same outages as the aggregator saw" {
    local filter='[.outages, .open, .relapses, ([.groups[].name] | sort)]' want='[3,2,1,["again","cable","fan | 3"]]'
    cluster_start --accounting
    scontrol update NodeName=n1 State=DRAIN Reason='fan | 3'
    scontrol update NodeName=n2 State=DOWN Reason=cable
    wait_until 20 reports 2 .open
    wait_until 20 reports true '.outage_list[0].hours * 3600 > 2' n1 # or Slurm would keep one event for both
    scontrol update NodeName=n1 State=DOWN Reason=worse
    wait_until 20 reports '["fan | 3","worse"]' '.outage_list[0].reasons' n1
    scontrol update NodeName=n1 State=RESUME
    wait_until 20 reports true '.until > .outage_list[0].ended + 1 and .open == 0' n1
    scontrol update NodeName=n1 State=DRAIN Reason=again
    wait_until 20 reports "$want" "$filter"

    from_slurm() {
        sacctmgr -P show event start=2020-01-01 | reports "$want" "$filter" --events - --nodes "$(sinfo -h -o %D)"
    }
    wait_until 30 from_slurm
}
