# The first process of each lab namespace. hosts.bash runs this file; nothing sources it.
#
#   site        holds the switch and the hosts' disks; every host is its descendant
#   host NAME   installs that host's disk if it is new, then boots it in namespaces of its own
#
# Each writes its pid, as the test sees it, to $LAB/run/NAME.init when it is ready.

set -euo pipefail

site() {
    mount -t tmpfs -o mode=755 disks "$LAB/disks"
    ip link add switch up type bridge
    become_init site
}

host() {
    [[ -d $LAB/disks/$1 ]] || install_disk "$1"
    exec unshare --net --mount --uts --ipc --pid --fork bash "$0" boot "$1"
}

# What is mounted here lives in the site, and so survives the host's reboots.
install_disk() {
    local disk=$LAB/disks/$1 dir
    mkdir -p "$disk"/{upper,work}/{etc,usr} "$disk/root"
    cd "$disk/root"
    mkdir -p dev etc home/user mnt opt/shealth/{bin,src} proc root run srv sys tmp usr ".$LAB" \
        var/{lib/{munge,shealth},log/munge,spool/slurm{d,ctld}}
    chmod 1777 var/tmp
    ln -s usr/{bin,lib,lib64,sbin} .
    ln -s ../run var/run
    cp -a "$LAB/etc/." "$disk/upper/etc"
    for dir in etc usr; do
        mount -t overlay -o "lowerdir=${LAB_ROOT%/}/$dir,upperdir=$disk/upper/$dir" \
            -o "workdir=$disk/work/$dir" overlay $dir
    done
    [[ ${LAB_SLURM:-} != /* ]] || install_slurm "$disk"
    chown "$LAB_USER_UID:$LAB_USER_UID" home/user
    if [[ $1 == ctl* ]]; then
        cp etc/hosts.all etc/hosts
        chown "$LAB_SLURM_UID" var/spool/slurmctld
        mount -t tmpfs -o "size=64m,mode=750,uid=$LAB_SLURM_UID,gid=$LAB_SLURM_UID" state var/lib/shealth
    else
        mount -t tmpfs -o size=32m,nr_inodes=2048,mode=755 spool var/spool/slurmd
    fi
}

# The prefix keeps its path, by which Slurm finds its plugins, and takes over the system's names.
install_slurm() {
    local program
    mkdir -p "$1"/{upper,work}/slurm "$1/slurm"
    ln -s /etc/slurm "$1/upper/slurm/etc"
    mount -t overlay -o "lowerdir=$LAB_SLURM,upperdir=$1/upper/slurm,workdir=$1/work/slurm" \
        overlay "$1/slurm"
    for program in bin sbin; do
        ln -sf "$LAB_SLURM/$program"/* "usr/$program"
    done
}

boot() {
    local root=$LAB/disks/$1/root
    mount --rbind "$root" "$root"
    cd "$root"
    mount -t tmpfs -o size=32m,nr_inodes=2048 tmp tmp
    mount -t tmpfs -o size=16m,mode=755 run run
    mount -t proc proc proc
    mount -t sysfs -o ro sysfs sys
    mount --rbind /dev dev
    mount -t tmpfs -o size=16m shm dev/shm
    mount --bind "$LAB" ".$LAB"
    if [[ ${LAB_SLURM:-} == /* ]]; then # only now, since it may lie below /tmp
        mkdir -p ".$LAB_SLURM"
        mount --bind "$LAB/disks/$1/slurm" ".$LAB_SLURM"
    fi
    mount --bind -o ro "$LAB_CHECKOUT" opt/shealth/src
    [[ ! -d $SHEALTH_BUILD ]] || mount --bind -o ro "$SHEALTH_BUILD" opt/shealth/bin
    mkdir run/munge
    echo "$1" >proc/sys/kernel/hostname
    cat proc/sys/kernel/random/uuid >run/boot_id
    mount --bind run/boot_id proc/sys/kernel/random/boot_id
    pivot_root . mnt
    hash -r
    umount --lazy /mnt
    become_init "$1"
}

# With SIGCHLD ignored, the kernel reaps the orphans that an init would.
become_init() {
    echo "$outer_pid" >"$LAB/run/$1.init"
    exec env --ignore-signal=CHLD sleep infinity
}

umask 022
read -r outer_pid _ </proc/self/stat # /proc is still the test's
"$@"
