#!/usr/bin/env bats
# The disk and mount checks on real NFS, autofs and disks.
# bats file_tags=slow

load lib/guest

setup_file() {
    guest_start && nfs_start
}

@test "disk: a disk that hangs below its cache" {
    disk_make slow xfs
    guest_configure 'Check=disk Path=/mnt/slow'
    guest_finds
    disk_hang slow
    guest_finds 'disk:/mnt/slow fail /mnt/slow hung (no answer for *'
    disk_resume slow
    guest_finds
}

@test "disk: a disk that fails, and an XFS that has shut down" {
    disk_make bad xfs
    guest_configure 'Check=disk Path=/mnt/bad' 'Check=disk Name=measured Path=/mnt/bad Writable=no'
    guest_finds
    disk_fail bad
    prints '*disk:/mnt/bad fail /mnt/bad @(refuses writes|unreadable) *' guest_findings
    guest sync
    wait_until 60 prints '*disk:measured fail /mnt/bad unreadable (*shut down)' guest_findings
}

@test "mount, disk: automounts that are idle, in use, broken, and left by their automounter" {
    guest_script <<'END'
mkdir /srv/nfs/{one,two}
printf '%s\n' '/- /etc/auto.direct' '/auto /etc/auto.indirect' >/etc/auto.master
echo '/direct -fstype=nfs4 nas:/one' >/etc/auto.direct
printf '%s -fstype=nfs4 nas:/%s\n' two two broken none >/etc/auto.indirect
END
    automount=$(guest_spawn automount automount --foreground)
    wait_until 60 guest sh -c 'grep -q auto.direct /proc/mounts && grep -q auto.indirect /proc/mounts'

    guest_configure 'Check=disk IfMounted=yes MinFree=1T Path='{/direct,/auto/two}
    guest_finds
    prints '' guest sed -n '/^nas:/p' /proc/mounts
    guest touch /direct/file /auto/two/file
    guest_finds 'disk:/direct fail /direct full *' 'disk:/auto/two fail /auto/two full *'
    guest umount /direct /auto/two

    guest_configure 'Check=mount Timeout=60s Path='{/direct,/auto/two,/auto/broken}
    guest_finds 'mount:/auto/broken fail /auto/broken not mounted (the automount failed: *'
    guest umount /direct /auto/two

    # The first request after its death is what tells the kernel, so ask before, with and after it.
    guest kill -KILL "$automount"
    wait_until 60 guest test ! -e "/proc/$automount"
    guest_configure 'Check=mount Path=/auto'
    guest_finds 'mount:/auto fail /auto not mounted (the automounter of /auto is dead)'
    guest_configure 'Check=mount Path='{/direct,/auto/two} 'Check=disk Path=/direct'
    for _ in 1 2; do
        guest_finds 'mount:/direct fail /direct not mounted (the automounter of /direct is dead)' \
            'mount:/auto/two fail /auto/two not mounted (the automounter of /auto is dead)' \
            'disk:/direct fail /direct not mounted (the automounter of /direct is dead)'
    done
}

@test "mount, disk: a dead NFS server hangs a hard mount, and times out a soft one" {
    nfs_mount c1 /mnt/hard
    nfs_mount c2 /mnt/soft soft,timeo=10,retrans=1
    guest touch /mnt/hard/file
    guest_configure 'Check=mount Path=/mnt/hard' 'Check='{mount,disk}' Path=/mnt/soft Timeout=60s'
    guest_finds
    nfs_cut_off nas
    guest_finds 'mount:/mnt/hard fail /mnt/hard hung *' \
        {mount,disk}':/mnt/soft fail /mnt/soft not responding (the soft mount of nas:/ timed out)'
    nfs_reconnect nas
    wait_until 90 guest_finds
}

@test "mount: a directory that was removed on the server is stale, on a soft mount too" {
    guest_script <<'END'
mkdir -p /srv/nfs/gone /mnt/gone
mount -t nfs4 -o soft,nosharecache nas:/gone /mnt/gone
rmdir /srv/nfs/gone
END
    guest_configure 'Check=mount Path=/mnt/gone'
    wait_until 60 guest_finds 'mount:/mnt/gone fail /mnt/gone stale *'
}
