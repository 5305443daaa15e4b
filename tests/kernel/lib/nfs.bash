# The kernel's NFS server, named nas, and its clients. Each has a network namespace of the guest, so
# the server takes them for different hosts, with their own caches and locks.

NFS_NETWORK=10.78.0

# Exports the guest's /srv/nfs as nas:/, over NFS 4. The clients are guest (itself), c1 and c2.
# For its first ten seconds the server makes whoever opens a file wait.
nfs_start() {
    guest_script "$NFS_NETWORK" <<'END'
modprobe -a bridge veth nfsd nfsv4
ip -batch - <<<"link add switch up type bridge
address add $1.1/24 dev switch"
number=1
for host in nas c1 c2; do
    number=$((number + 1))
    ip -batch - <<<"netns add $host
link add $host up master switch type veth peer name eth0 netns $host"
    ip -netns $host -batch - <<<"link set lo up
address add $1.$number/24 dev eth0
link set eth0 up"
done
mkdir /srv/nfs
mount -t tmpfs -o size=256m export /srv/nfs
touch /var/lib/nfs/{etab,rmtab}
nsenter --net=/run/netns/nas sh -ec '
    mount -t nfsd nfsd /proc/fs/nfsd
    exportfs -o rw,fsid=0,no_root_squash,no_subtree_check "*:/srv/nfs"
    rpc.mountd --no-nfs-version 3
    rpc.nfsd --no-nfs-version 3 --grace-time 10 --lease-time 10 2'
END
}

# nfs_mount CLIENT DIRECTORY [OPTIONS]: every mount is visible to every command in the guest.
nfs_mount() {
    guest_script "$@" <<'END'
mkdir -p "$2"
network=/run/netns/$1
[[ $1 != guest ]] || network=/proc/1/ns/net
# A client names itself to the server by its host name.
nsenter --net=$network unshare --uts sh -ec 'echo "$0" >/proc/sys/kernel/hostname; exec "$@"' "$1" \
    mount -t nfs4 -o "nosharecache${3:+,$3}" nas:/ "$2"
END
}

# nfs_cut_off nas|c1|c2: its packets vanish.
nfs_cut_off() { guest ip link set "$1" nomaster; }
nfs_reconnect() { guest ip link set "$1" master switch; }
