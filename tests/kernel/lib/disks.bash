# Disks that hang or fail: a device-mapper device over memory, with a real filesystem.

# disk_make NAME xfs|ext4: mounts a new disk at /mnt/NAME.
disk_make() {
    guest_script "$@" <<'END'
modprobe -a loop dm-mod
truncate --size 320M "/var/tmp/$1.disk"
dmsetup create --noudevsync "$1" --table "0 655360 linear $(losetup --find --show "/var/tmp/$1.disk") 0"
dmsetup mknodes
"mkfs.$2" -q "/dev/mapper/$1"
mkdir -p "/mnt/$1"
mount -t "$2" "/dev/mapper/$1" "/mnt/$1"
END
}

# Requests queue up below the filesystem, which is not told.
disk_hang() { guest dmsetup suspend --noudevsync --nolockfs --noflush "$1"; }
disk_resume() { guest dmsetup resume --noudevsync "$1"; }

# Every read and write fails from now on.
disk_fail() {
    guest dmsetup load "$1" --table '0 655360 error' && disk_hang "$1" && disk_resume "$1"
}
