#!/usr/bin/env bats
# Two aggregators with their StateDir on real NFS. The guest has no slurmctld, so these tests write
# its heartbeat file; tests/lab/standby.bats follows the real one.
# shellcheck disable=SC2016 # quoted scripts are expanded in the guest

# bats file_tags=slow

load lib/guest

WAL_HEADER=32 WAL_FRAME=4120

setup_file() {
    guest_start && nfs_start || return
    local host
    for host in c1 c2; do
        # Small requests, so that a write can be cut in the middle.
        nfs_mount $host /$host wsize=4096 || return
        printf '%s\n' ClusterName=lab SlurmctldHost={'c1(127.0.0.1)','c2(127.0.0.2)'} SlurmctldTimeout=12 \
            StateSaveLocation=/$host/slurmctld NodeName=n1 | guest_put /etc/slurm/$host.conf &&
            printf '%s\n' StateDir=/$host/shealth SlurmConf=/etc/slurm/$host.conf |
            guest_put /etc/shealth/$host.conf || return
    done
    guest mkdir /srv/nfs/{shealth,slurmctld}
    guest_spawn slurmctld perl -e 'chdir "/srv/nfs/slurmctld"; for (;; sleep 2) {
        open(my $rank, "<", "/run/rank") or next;
        open(my $new, ">", "new");
        print $new pack("Q>Q>", time, scalar <$rank>);
        close $new;
        rename "new", "heartbeat" }' >/dev/null
}

in_control() { guest_put /run/rank <<<$((${1#c} - 1)); }

start_on() {
    guest_spawn "$1" nsenter "--net=/run/netns/$1" unshare --uts sh -c \
        'hostname "$0" && exec shealth-aggregator -f "/etc/shealth/$0.conf"' "$1" >"$GUEST/$1.pid"
}

ask() { guest nsenter "--net=/run/netns/$1" shealth -f "/etc/shealth/$1.conf" "${@:2}"; }

# sees HOST STATES: of c1 and c2.
sees() { ask "$1" status --json | jq -en --arg states "$2" 'input | [.aggregators[].state] | join(" ") == $states'; }

# Asking costs the emulated guest much, so the tests first wait for the log.
has_said() { grep -q "$2" "$GUEST/log/$1"; }

# Mutes as fast as it can, and notes each that the aggregator says it has saved.
start_writer() {
    guest_spawn writer nsenter "--net=/run/netns/$1" bash -c 'for ((i = 0; ; i++)); do
        shealth -f "/etc/shealth/$0.conf" mute dns --for 1h -m "$1-$i" >/dev/null && echo "$1-$i" >>"$2"
        done' "$1" "$2" "$GUEST/saved" >"$GUEST/writer.pid"
}

has_saved_some() { (($(grep -c "^$1-" "$GUEST/saved") >= 3)); }

# Cuts the host off once the server has part of a frame of the newest write-ahead log, and no more.
cut_off_in_a_write() {
    guest_script "$1" $WAL_HEADER $WAL_FRAME <<'END'
wal=$(find /srv/nfs/shealth -name shealth.db-wal | sort -V | grep journal | tail -1)
: "${wal:=/srv/nfs/shealth/shealth.db-wal}"
is_torn() { ((($(stat -c %s "$wal") - $1) % $2)); }
tc -netns "$1" qdisc replace dev eth0 root tbf rate 160kbit burst 2k latency 2s
until is_torn "$2" "$3"; do :; done
ip link set "$1" nomaster
tc -netns "$1" qdisc delete dev eth0 root
is_torn "$2" "$3" || { ip link set "$1" master switch; false; }
END
}

nothing_saved_is_missing() {
    ask "$1" log --json >"$GUEST/history"
    ! grep -vxFf <(grep -oE '[a-z]+-[0-9]+' "$GUEST/history") "$GUEST/saved"
}

is_sound() {
    prints ok guest sh -c 'rm -rf /tmp/copy && mkdir /tmp/copy &&
        cp "$(ls -dv /srv/nfs/shealth/journal.* | tail -1)"/shealth.db* /tmp/copy &&
        sqlite3 /tmp/copy/shealth.db "PRAGMA integrity_check"'
}

@test "standby: on NFS, a holder that is killed in the middle of a write loses nothing that it had saved" {
    in_control c1
    start_on c1
    start_on c2
    wait_until 300 has_said c1 'nodes in slurm.conf'
    wait_until 120 sees c1 'active ready'
    start_writer c1 first
    wait_until 300 has_saved_some first
    wait_until 120 cut_off_in_a_write c1
    guest kill -KILL "$(<"$GUEST/c1.pid")" "$(<"$GUEST/writer.pid")"
    in_control c2
    wait_until 300 has_said c2 'has taken over from c1'
    wait_until 120 sees c2 'unready active'
    nothing_saved_is_missing c2

    # The rest of the dead one's write now reaches the server.
    nfs_reconnect c1
    wait_until 120 prints '' guest nsenter --net=/run/netns/c1 ss -Hltn 'sport = 6870'
    start_on c1
    wait_until 120 sees c2 'ready active'
    nothing_saved_is_missing c2
    is_sound
}

@test "standby: on NFS, one that was only cut off finishes its write, and harms nothing" {
    start_writer c2 second
    wait_until 300 has_saved_some second
    wait_until 120 cut_off_in_a_write c2
    in_control c1
    wait_until 300 has_said c1 'has taken over from c2'
    wait_until 120 sees c1 'active unready'
    ask c1 mute munge --for 1h -m third-0
    echo third-0 >>"$GUEST/saved"
    nfs_reconnect c2
    wait_until 180 sees c1 'active ready'
    guest kill -KILL "$(<"$GUEST/writer.pid")"
    nothing_saved_is_missing c1
    is_sound
}

@test "standby: on NFS, a database that another client deletes is made again with the mutes" {
    guest sh -c 'rm -f /c2/shealth/journal.*/*' # spare.db.new comes and goes
    wait_until 120 prints '*the database was deleted*' ask c1 status
    guest kill -TERM "$(<"$GUEST/c1.pid")"
    in_control c2
    wait_until 120 sees c2 'unready active'
    prints '*third-0*' ask c2 status
}
