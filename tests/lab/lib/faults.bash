# Faults, each beside its repair. All are real: nothing here tells shealth what to see.
#
# Faults of daemons (stop, crash, freeze) are in daemons.bash, and of whole hosts in hosts.bash.

# fill HOST DIR [BYTES_TO_LEAVE]
fill() {
    local free
    _require_own_filesystem "$1" "$2" || return
    free=$(on "$1" df --block-size=1 --output=avail "$2") || return
    if (($# > 2)); then
        on "$1" fallocate --length $((${free##*[^0-9]} - $3)) "$2/.filler"
    else
        # Others may be writing too, so write until refused, and confirm.
        wait_until 20 _fill_to_the_brim "$1" "$2"
    fi
}

_fill_to_the_brim() {
    on "$1" dd if=/dev/zero of="$2/.filler" bs=1M oflag=append conv=notrunc
    prints 0 on "$1" stat --file-system --format=%a "$2"
}

use_up_inodes() {
    _require_own_filesystem "$1" "$2" && wait_until 20 _take_free_inodes "$1" "$2"
}

_take_free_inodes() {
    # shellcheck disable=SC2016 # expanded on the host
    on "$1" bash -c 'mkdir -p "$0" && while : >"$0/$$.$((i++))"; do :; done' "$2/.filler.d"
    prints 0 on "$1" stat --file-system --format=%d "$2"
}

# Repairs fill and use_up_inodes.
unfill() {
    on "$1" rm -rf "$2/.filler" "$2/.filler.d"
}

# Only the lab's small filesystems may be filled, never this machine's disk or memory.
_require_own_filesystem() {
    prints '*tmpfs*size=*' on "$1" findmnt --noheadings --output FSTYPE,FS-OPTIONS --target "$2"
}

# The kernel refuses while a file is open for writing, as it may be for a moment by a probe.
make_read_only() { wait_until 10 _remount "$1" "$2" ro; }
make_writable() { _remount "$1" "$2" rw; }

_remount() {
    on "$1" mount --internal-only --options-mode=ignore -o "remount,$3" "$2"
}

# mount_share HOST PATH: mounts the directory that all hosts share under that path.
mount_share() {
    local export=$LAB/exports$2
    mkdir -p "$export" && chmod 1777 "$export" && on "$1" mkdir -p "$2" &&
        spawn "$1" "$(_server_of "$2")" bindfs -f \
            -o "fsname=files:$2,subtype=bindfs,attr_timeout=0,entry_timeout=0" "$export" "$2" &&
        wait_until 30 on "$1" findmnt --mountpoint "$2"
}

lose_mount() {
    on "$1" umount --lazy --no-canonicalize "$2"
}

hang_mount() { freeze "$1" "$(_server_of "$2")"; }
kill_mount() { crash "$1" "$(_server_of "$2")"; }

# kill_share PATH: on all nodes with one kill, as when their file server dies. One after the other,
# the first would really be alone with its fault for a moment, and might rightly be drained.
kill_share() {
    local server node pids=()
    server=$(_server_of "$1")
    for node in "${NODES[@]}"; do
        pids+=("$(_outer_pid_of "$node" "$server")") || return
    done
    kill -KILL "${pids[@]}" && wait_until 20 all_nodes _has_ended "$server"
}

_has_ended() { not is_running "$@"; }

# Repairs lose_mount, hang_mount, kill_mount and kill_share.
# A hung server just answers again.
repair_mount() {
    local server
    server=$(_server_of "$2")
    if on "$1" grep -qF " $2 " /proc/mounts; then
        if is_running "$1" "$server"; then
            thaw "$1" "$server"
            return
        fi
        lose_mount "$1" "$2" || return
    fi
    # An unmounted server leaves by itself, unless something still uses it.
    signal "$1" "$server" KILL 2>/dev/null || true
    wait_until 20 not is_running "$1" "$server" && mount_share "$1" "$2"
}

_server_of() {
    echo "bindfs${1//\//-}"
}

wrong_key() {
    head -c 128 /dev/urandom | put "$1" /etc/munge/munge.key 600 && restart "$1" munged
}

right_key() {
    put "$1" /etc/munge/munge.key 600 <"$LAB/etc/munge/munge.key" && restart "$1" munged
}

# set_clock HOST +SECONDS|-SECONDS: +0 repairs. The first call on a host restarts munged and shealth's
# daemon, to load libfaketime into them; later calls step the clock under their feet.
set_clock() {
    local daemon
    put "$1" /etc/faketimerc.new <<<"$2" && on "$1" mv /etc/faketimerc{.new,} || return
    on "$1" test ! -e /etc/ld.so.preload || return 0
    # Where it can, libfaketime shares state there, and then breaks programs that change user.
    make_read_only "$1" /dev/shm || return
    # shellcheck disable=SC2016 # the dynamic linker expands it
    put "$1" /etc/ld.so.preload <<<'/usr/$LIB/faketime/libfaketimeMT.so.1' || return
    for daemon in munged agent aggregator; do
        not is_running "$1" $daemon || restart "$1" $daemon || return
    done
}

# block_port HOST PORT: other hosts' packets to that TCP port vanish.
block_port() { _drop "$1" "iifname != lo tcp dport $2"; }

# The name server's answers vanish, so lookups on this host time out. Needs --dns.
block_resolver() { _drop "$1" "udp sport 53"; }

# Repairs block_port and block_resolver.
unblock() { on "$1" nft flush ruleset; }

_drop() {
    on "$1" nft "table inet lab { chain input { type filter hook input priority 0; $2 drop; }; }"
}

# cut_off HOST...: all at the same moment.
cut_off() { printf 'link set %s nomaster\n' "$@" | _on_switch -batch -; }
reconnect() { _on_switch link set "$1" master switch; }

# forget_name HOST|dns NAME...: removes names from a host's /etc/hosts, or from the name server.
forget_name() {
    local IFS='|'
    _edit_names "$1" sed -Ei "/ (${*:2})\$/d"
}

restore_names() {
    _edit_names "$1" cp /etc/hosts.all
}

# _edit_names HOST|dns COMMAND...: the command gets the file as its last argument.
_edit_names() {
    if [[ $1 == dns ]]; then
        on ctl "${@:2}" /etc/hosts.dns && restart ctl dnsmasq
    else
        on "$1" "${@:2}" /etc/hosts
    fi
}
