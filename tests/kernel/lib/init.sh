#!/busybox sh
# shellcheck shell=dash
# The guest's first process. It builds a root in memory, over this machine's /usr and /etc, and
# then runs the commands of guest.bash: each line on the second serial port names one.
set -e
/busybox mkdir -p /bin /host /new
/busybox --install -s /bin
for module in /modules/*; do
    insmod "$module"
done

# share TAG DIRECTORY OPTIONS
share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

mount -t tmpfs -o mode=755 root /new
cd /new
mkdir -p dev etc mnt proc root run srv sys tmp usr var/lib/nfs var/spool/slurmd var/tmp
chmod 1777 tmp var/tmp
ln -s usr/bin usr/lib usr/lib64 usr/sbin .
ln -s ../run var/run
for dir in usr etc; do
    share $dir /host/$dir ro,cache=loose
    mkdir -p .upper/$dir .work/$dir
    mount -t overlay -o lowerdir=/host/$dir,upperdir=.upper/$dir,workdir=.work/$dir overlay $dir
done
share modules usr/lib/modules ro,cache=loose
share build opt/shealth/bin ro,cache=loose
share guest ".${GUEST:?}" cache=none
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t devtmpfs dev dev
mkdir dev/shm
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
cp -R ".$GUEST/etc/." etc
cp /busybox .
hostname guest
ip link set lo up
echo /usr/sbin/modprobe >proc/sys/kernel/modprobe
echo on >proc/sys/kernel/printk_devkmsg

# shellcheck disable=SC2016 # expanded by the next shell
exec switch_root . /busybox sh -c '
    exec </dev/ttyS1
    /busybox stty -echo
    : >"$GUEST/ready"
    while read -r call; do
        { /busybox sh "$call/command" <"$call/in" >"$call/out" 2>"$call/err"; echo $? >"$call/status"; } &
    done'
