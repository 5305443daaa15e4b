#!/usr/bin/env bats
# The guest itself: its NFS clients are two hosts to the server.
# bats file_tags=slow

load lib/guest

@test "guest: two NFS clients see each other's files and locks" {
    nfs_start
    nfs_mount c1 /mnt/one
    nfs_mount c2 /mnt/two
    guest_put /mnt/one/file <<<"it's here"
    prints "it's here" guest cat /mnt/two/file
    run guest flock /mnt/one/file flock --nonblock --conflict-exit-code 9 /mnt/two/file true
    ((status == 9))
    guest flock --nonblock /mnt/two/file true
    prints 2 guest sh -c 'ls /proc/fs/nfsd/clients | wc -l'
}
