#!/usr/bin/env bats
# The kernel and infiniband checks on what a real kernel says of faults.
# bats file_tags=slow

load lib/guest

forget() { prints '' guest_findings --forget; }

@test "kernel: a healthy boot, a disk that refuses a write, and a new name after forgetting" {
    guest_configure Check=kernel
    guest_finds
    guest modprobe -a sd_mod scsi_debug
    wait_until 60 guest test -b /dev/sda
    guest_put /sys/module/scsi_debug/parameters/wp <<<1
    not guest dd if=/dev/zero of=/dev/sda bs=4k count=1 oflag=direct
    guest_finds 'kernel fail sda I/O error (critical target error, dev sda, *'
    forget
    guest_configure 'Check=kernel Name=other'
    guest_finds
}

@test "kernel: ext4 finds damage, and then loses its disk" {
    disk_make data ext4
    guest_configure Check=kernel
    forget
    guest sh -c 'echo damage | tee /sys/fs/ext4/dm-*/trigger_fs_error'
    guest_finds 'kernel warn dm-0 filesystem error (EXT4-fs error (device dm-0)*'
    guest mount -o remount,errors=remount-ro /mnt/data
    disk_fail data
    run guest sh -c 'touch /mnt/data/a; sync; touch /mnt/data/b'
    wait_until 60 guest_finds 'kernel fail dm-0 read-only *'
}

@test "kernel: an uncorrected memory error, and a message of two lines" {
    guest_configure 'Check=kernel Warn=^first'
    forget
    guest sh -c 'printf "first\nsecond\n" | dd of=/dev/kmsg bs=1k iflag=fullblock'
    guest_finds 'kernel warn kernel warning (first second)'
    guest_monitor mce 0 9 0xbd000000000000c0 0x5 0x20000000 0x8c
    wait_until 60 guest_finds 'kernel fail @(uncorrected memory error|machine check) (*'
}

@test "infiniband: a RoCE port passes the line suggested for it, goes down, and flaps" {
    guest_script <<'END'
modprobe -a dummy rdma_rxe
ip link add roce up type dummy
rdma link add rxe0 type rxe netdev roce
END
    line=$(guest shealth config suggest | grep Check=infiniband)
    [[ $line == *' Ports=1 Rate=2.5' ]]
    guest_configure "$line"
    guest_finds
    guest ip link set roce down
    guest_finds 'infiniband fail IB ports down (0 of 1 are good; rxe0:1 down)'
    guest ip link set roce up
    guest_finds
    printf 'link set roce %s\n' down up down up down up | guest_put /tmp/flaps
    guest ip -batch /tmp/flaps
    guest_finds 'infiniband fail rxe0:1 flapping (down 4 times within an hour)'
}
