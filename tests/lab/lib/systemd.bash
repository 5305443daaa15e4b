# A real systemd on a lab host, for trying the units. Its tests end with systemd_cluster_stop.
#
# systemd must be process 1, so it gets namespaces inside the host's, and `on` enters those from
# then on. What the lab started on the host goes on running, but can no longer be stopped by name.

# systemd_boot HOST: starts nothing until told. Services log to $LAB/log/HOST.services.
systemd_boot() {
    local cgroup
    cgroup=$(_systemd_cgroups)/$1
    mkdir -p "$cgroup" && install -m 666 /dev/null "$LAB/log/$1.services" || return
    printf '%s\n' '[Service]' "StandardOutput=append:$LAB/log/$1.services" |
        put "$1" /etc/systemd/system/service.d/log.conf || return
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs" &&
            on "$1" setsid --fork unshare --cgroup --mount --pid --fork --mount-proc \
                bash -ec "$(declare -f _systemd_init); _systemd_init"
    ) </dev/null &>>"$LAB/log/$1.systemd" 3>&- 4>&- &&
        wait_until 30 _systemd_pid "$cgroup" && _systemd_pid "$cgroup" >"$LAB/run/$1.init" &&
        wait_until 30 on "$1" systemctl is-active multi-user.target
}

# The kernel is this machine's, so systemd gets no devices, settings or units that would touch it.
_systemd_init() {
    local device
    rm -rf /{etc,usr/lib}/systemd/system/*.wants /usr/lib/systemd/system-generators /etc/hostname
    mount -o remount,size=64m /run # it will not reload with less than 16 MiB free
    mount -t tmpfs -o mode=755 dev /mnt
    for device in null zero full random urandom tty; do
        touch /mnt/$device
        mount --bind /dev/$device /mnt/$device
    done
    ln -s pts/ptmx /mnt/ptmx
    mount --move /mnt /dev
    mount --bind -o ro /proc/sys /proc/sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mount --make-rshared /
    exec env container=lab setpriv --bounding-set=-sys_boot,-sys_module,-sys_time \
        /usr/lib/systemd/systemd --unit=multi-user.target --log-target=null
}

_systemd_pid() {
    pgrep --exact systemd | grep -Fxf "$1/init.scope/cgroup.procs"
}

_systemd_cgroups() {
    echo "$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)/${LAB##*/}"
}

# Stops every unit as a shutdown does, and leaves systemd running.
systemd_shut_down() {
    printf '%s\n' '[Unit]' DefaultDependencies=no {Requires,After}='shutdown.target umount.target' |
        put "$1" /etc/systemd/system/off.target && on "$1" systemctl start off.target
}

# cluster_stop, and then the control groups.
systemd_cluster_stop() {
    local cgroups status=0
    [[ -d ${LAB:-} ]] || return 0
    cgroups=$(_systemd_cgroups)
    cluster_stop || status=1
    [[ ! -d $cgroups ]] || wait_until 30 find "$cgroups" -depth -type d -delete || status=1
    return $status
}
