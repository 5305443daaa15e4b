#!/usr/bin/env bats
# The Prolog's gate asks the GPUs, for which a stand-in for NVML answers, and the kernel's log.
# bats file_tags=slow

load lib/lab

# closes NODE REASON_GLOB
closes() {
    gate_closes "$1"
    is_drained "$1" "shealth: $2"
}

@test "prolog: the gate closes on a lost GPU, a mismatched driver and an Xid, with no wait for Grace" {
    cluster_start --nodes 4 --no-agents --hook Prolog --conf Interval=1h --conf Grace=1h \
        --conf MaxDrained=4 --conf 'Check=gpu Library=/opt/nvml.so' --conf 'Check=kernel Nodes=n4'
    for node in "${NODES[@]}"; do
        put "$node" /opt/nvml.so 755 <"$SHEALTH_BUILD/tests/unit/fake_nvml.so"
        put "$node" /run/fake-nvml <<<$'ecc=0\necc=0'
    done
    # The kernel's own log is this machine's, and no place for an Xid.
    put n4 /run/kmsg <<<'6,0,0,-;start'
    on n4 mount --bind /run/kmsg /dev/kmsg
    all_nodes start agent
    wait_until 20 all_nodes has_status ok
    stop n3 agent && stop n4 agent
    all_nodes as_slurm_runs prolog

    put n1 /run/fake-nvml <<<$'ecc=0\nopen=999'
    closes n1 'gpu1 lost*'
    put n2 /run/fake-nvml <<<init=18
    closes n2 'gpu driver down (NVML: code 18)*'
    put n4 /run/kmsg <<<'3,1,0,-;NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.'
    closes n4 'gpu Xid 79*'
    put n3 /run/fake-nvml <<<hang=1
    prints '' as_slurm_runs n3 prolog
    in_service n3
}
