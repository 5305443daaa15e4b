#!/usr/bin/env bats
# shealth report --events, which needs no daemon.

bats_require_minimum_version 1.5.0

setup() {
    PATH=$(realpath "${SHEALTH_BUILD:-$BATS_TEST_DIRNAME/../../build}"):$PATH
    export TZ=UTC LC_ALL=C SLURM_CONF=/no/slurm.conf
    cd "$BATS_TEST_TMPDIR" || return
}

# Writes the file of events from rows of NODE|START|END|STATE|REASON, with times as MM-DDTHH of 2025.
events() {
    echo 'NodeName|TimeStart|TimeEnd|State|Reason|User' >events
    sed -E 's/\b([0-9]{2}-[0-9]{2}T[0-9]{2})\b/2025-\1:00:00/g; s/$/|root(0)/' >>events
}

# reports FILTER EXPECTED [OPTION...]: on ten nodes, from 25 March for ten days.
reports() {
    run -0 shealth report --events events --nodes 10 --since 2025-03-25 --until 2025-04-04 --json "${@:3}"
    run -0 jq -c "$1" <<<"$output"
    [[ $output == "$2" ]]
}

ten_days() {
    events <<'END'
n1|03-24T00|03-25T06|DOWN*|Not responding
n1|03-26T00|03-26T10|DRAIN|GPU 3 has 17 ECC errors
n2|03-31T20|04-01T04|DRAIN|gpu 3 has 2 ECC errors
n2|04-02T05|04-02T05|DOWN|Node unexpectedly rebooted
n3|04-03T00|Unknown|DRAIN|=cmd|' /c calc'!A1, "fan"
n4|04-05T00|04-06T00|DOWN|after the period
END
}

@test "report: the figures, of outages that cross either end of the period or have no length" {
    ten_days
    reports '[.outages, .node_hours_lost, .availability, .mtbf_hours, .median_repair_hours, .relapses, .open]' \
        '[4,48,0.98,588,9,1,1]'
    reports '[.groups[1] | .name, .outages, .nodes, .node_hours_lost]' '["GPU 3 has # ECC errors",2,2,18]'
    reports '[.groups[] | [.name, .outages, .node_hours_lost]]' '[["2025-03",2,20],["2025-04",2,28]]' --by month
    reports '[.groups[] | .name]' '["n2","n3","n1"]' --by node
    reports '[.nodes, .outages, .availability]' '[2,3,0.95]' 'n[1-2]'

    run -0 shealth report --events - --nodes 10 --since 2025-03-25 --until 2025-04-04 <events
    [[ $output == *'Availability  98.000%; 48.0 node-hours lost'*'18.0  ============  '*'GPU 3 has # ECC'* ]]
}

@test "report: events that follow on are one outage; power saving is none, and maintenance is apart" {
    events <<'END'
n1|03-26T02|03-26T04|DRAIN*|shealth: /tmp full (0 B of 32 MiB free) : Not responding
n1|03-26T00|03-26T03|DRAIN|shealth: /tmp full (1.5 KiB of 32 MiB free)
n1|03-26T04|03-26T06|DRAIN$|shealth: /tmp full (0 B of 32 MiB free)
n1|03-26T06|03-26T08|DRAIN~|Powered down after SuspendTimeout
n2|03-26T00|03-27T00|IDLE~|Powered down after SuspendTimeout
n3|03-26T00|03-26T01|DRAIN!|
n4|03-26T00|Unknown|FUTR|Future
n5|03-27T00|03-27T05|DRAIN|Maintenance: new kernel
n5|03-27T05|03-27T07|DOWN*|Not responding
n6|03-27T00|03-27T01|BOOT^|new kernel : reboot issued
n7|03-27T00|03-27T04|DOWN$|Not responding
n8|03-28T00|03-28T01|DOWN~|ResumeTimeout reached
|03-01T00|Unknown||Cluster Registered TRES
END
    reports '[.outages, .relapses, .planned_node_hours, (.groups[] | [.name, .node_hours_lost])]' \
        '[3,0,10,["shealth: /tmp full",8],["Not responding",2],["ResumeTimeout reached",1]]'
}

@test "report: a fault is one in spite of a reboot or a reservation, and only Slurm's words are power saving" {
    counts_as() {
        echo "$2"
        events <<<"n1|03-26T00|03-26T01|$2"
        reports 'if .outages > 0 then "fault" elif .planned_node_hours > 0 then "planned" else "none" end' "\"$1\""
    }
    counts_as fault 'DOWN@|Not responding'
    counts_as fault 'DOWN@|bad DIMM'
    counts_as fault 'DRAIN@|Kill task failed'
    counts_as fault 'DRAIN@|shealth: GPU fell off the bus'
    counts_as fault 'DRAIN$|shealth: GPU fell off the bus'
    counts_as fault 'DOWN^|reboot issued : reboot timed out'
    counts_as fault 'DOWN|Powered down by BMC: PSU failure'
    counts_as planned 'DRAIN@|new kernel'
    counts_as planned 'DRAIN$|shealth: maintenance'
    counts_as none 'DOWN~|Powered down'
    counts_as none 'DRAIN~|Powered down after resume'
}

@test "report: a period that may begin before sacctmgr's start= says so, and CSV has its caveats on stderr" {
    events <<'END'
n1|06-04T00|07-20T00|DOWN|mainboard
n2|07-01T00|07-02T00|DOWN|fan
END
    run -0 shealth report --events events --nodes 10
    [[ $output == *'Incomplete    before 2025-07-02 00:00:00 outages may be missing'* ]]
    reports .partial_until null
    run -0 --separate-stderr shealth report --events events --nodes 10 --since 2025-01 --until 2025-09 --by month --csv
    # shellcheck disable=SC2154 # run sets it
    [[ ${#lines[@]} == 9 && $stderr == *'No events: before 2025-06-04'*'No events: after 2025-07-20'* ]]
}

@test "report: no formula begins after a semicolon either" {
    events <<<'n1|03-26T00|03-26T01|DOWN|x;=1+1; "@a;b-c'
    run -0 shealth report --events events n1 --csv
    [[ ${lines[1]} == *",\"x;'=1+1; \"\"'@a;b-c\"," ]]
}

@test "report: an open outage is measured to the time that the ticket names" {
    ten_days
    run -0 shealth report --events events n3 --until 2025-04-04
    [[ $output == *'2025-04-03 00:00:00 to 2025-04-04 00:00:00 (24.0 h, and still out)'* ]]
}

@test "report: a spreadsheet gets text, and a vendor gets each outage" {
    ten_days
    run -0 --separate-stderr shealth report --events events --nodes 10 --until 2025-04-04 --csv
    [[ ${lines[0]} == cause,nodes,outages,node_hours_lost,* ]]
    [[ ${lines[2]} == "\"'=cmd|' /c calc'!A1, \"\"fan\"\"\",1,1,24.000,,0,1" ]]

    run -0 shealth report --events events n1
    [[ $output == *'2025-03-26 00:00:00 to 2025-03-26 10:00:00 (10.0 h, a relapse)'*'GPU 3 has 17 ECC errors'* ]]
    run -0 --separate-stderr shealth report --events events n1 --csv
    [[ ${lines[2]} == '2025-03-26 00:00:00,2025-03-26 10:00:00,10.000,no,yes,root,GPU 3 has 17 ECC errors,' ]]
}

@test "report: partitions and switches come from slurm.conf, and a node counts in each of its partitions" {
    ten_days
    printf '%s\n' SlurmctldHost=ctl 'NodeName=n[1-10]' 'PartitionName=all Nodes=ALL' 'PartitionName=gpu Nodes=n[1-2]' >slurm.conf
    echo 'SwitchName=s1 Nodes=n[3-6]' >topology.conf
    run -3 shealth report --events events --nodes 10 --by partition
    [[ $output == *"needs the cluster's slurm.conf"* ]]
    SLURM_CONF=$PWD/slurm.conf
    reports '[.groups[] | [.name, .nodes, .availability]]' '[["all",10,0.98],["gpu",2,0.95]]' --by partition
    reports '[.groups[] | [.name, .nodes, .node_hours_lost]]' '[["(none)",6,24],["s1",4,24]]' --by switch
}

@test "report: the period does not reach back to an outage that began years before the other events" {
    ten_days
    echo 'n9|2021-01-01T00:00:00|2025-03-30T00:00:00|DOWN|mainboard|root(0)' >>events
    touch -d 2025-04-10 events
    run -0 shealth report --events events --nodes 10
    [[ ${lines[0]} == '10 nodes, 2025-03-24 00:00:00 to 2025-04-10 00:00:00 (17 days)' ]]
}

@test "report: what cannot be reported on says why" {
    refuses() {
        run -3 shealth report "${@:2}"
        [[ $output == *"$1"* ]]
    }
    ten_days
    refuses 'give the size of the cluster' --events events
    refuses '--nodes 3 is too few: there are at least 4' --events events --nodes 3
    refuses 'takes no --node;' --events events --node 10
    refuses '--by takes cause, node' --events events --nodes 10 --by rack
    refuses "'03/04/2025' is not a duration" --events events --nodes 10 --since 03/04/2025
    sed 's/2025-04-05T/05.04.2025 /' events >dotted
    refuses "dotted:7: '05.04.2025 00:00:00' is not a time" --events dotted --nodes 10
    sed s/DRAIN/broken/ events >stateless
    refuses "stateless:3: 'broken' is not a state" --events stateless --nodes 10
    sed '1s/^/Cluster|/; 2,3s/^/a|/; 4,$s/^/b|/' events >two
    refuses 'two:4: events of two clusters, a and b' --events two --nodes 10
}

@test "options can still be abbreviated as they could before --nodes and --status" {
    run -0 env -u SLURM_CONF shealth config --nod n7 --js
    run -3 shealth log --s soon
    [[ $output == *"--since: 'soon'"* ]]
}
