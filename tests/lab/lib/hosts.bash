# Hosts: starting them, running commands on them, and removing them.
#
# A host has its own root filesystem, network, processes, name and boot id. Of this machine it can
# write only to $LAB, which has the same path everywhere. Its network has no route out.

LAB_SLURM_UID=64030
LAB_USER_UID=5000

# on [USER@]HOST COMMAND...: as root unless told, in a clean environment, within LAB_TIMEOUT seconds.
# It does not get bats's descriptors, which would shift the numbers of its own.
on() {
    local host=${1#*@} user=root init
    [[ $1 != *@* ]] || user=${1%@*}
    { read -r init <"$LAB/run/$host.init"; } 2>/dev/null || fail "$host is not up" || return
    nsenter --target "$init" --net --mount --uts --ipc --pid \
        env -i "${LAB_ENVIRONMENT[@]}" timeout --foreground --kill-after=2 "${LAB_TIMEOUT:-60}" \
        setpriv --reuid="$user" --regid="$user" --clear-groups "${@:2}" 3>&- 4>&-
}

# put HOST PATH [MODE]: writes standard input to a file on the host.
put() {
    # shellcheck disable=SC2016 # expanded on the host
    on "$1" sh -c 'mkdir -p "${1%/*}/" && cat >"$1" && chmod "$2" "$1"' put "$2" "${3:-644}"
}

address_of() {
    echo "10.77.0.$(_number_of "$1")"
}

_number_of() {
    case $1 in
    ctl) echo 99 ;;
    ctl2) echo 98 ;;
    *) echo "${1#n}" ;;
    esac
}

# The site dies with the shell that started it, and takes every host along.
_site_start() {
    _with_boot_environment setpriv --pdeathsig KILL \
        unshare --net --mount --pid --fork --kill-child bash "$LAB_LIB/boot.bash" site \
        </dev/null &>"$LAB/log/site.boot" 3>&- 4>&- &
    disown
    wait_until 30 test -s "$LAB/run/site.init"
}

_site_stop() {
    _kill_init site
}

_with_boot_environment() {
    export LAB LAB_ROOT LAB_SLURM LAB_CHECKOUT LAB_SLURM_UID LAB_USER_UID SHEALTH_BUILD
    exec "$@"
}

# _on_switch IP_ARG...: each host's port is named after the host.
_on_switch() {
    nsenter --target "$(<"$LAB/run/site.init")" --net ip "$@"
}

_boot() {
    local init mac
    (_with_boot_environment nsenter --target "$(<"$LAB/run/site.init")" --net --mount --pid \
        setsid --fork bash "$LAB_LIB/boot.bash" host "$1") </dev/null &>>"$LAB/log/$1.boot" 3>&- 4>&-
    wait_until 30 test -s "$LAB/run/$1.init" || return
    init=$(<"$LAB/run/$1.init")
    # A fixed address, so that a reboot leaves no stale entry in the neighbours' tables.
    printf -v mac 02:00:00:00:00:%02x "$(_number_of "$1")"
    _on_switch link add "$1" up master switch type veth peer name eth0 address "$mac" netns "$init" &&
        printf '%s\n' "link set lo up" "address add $(address_of "$1")/24 dev eth0" "link set eth0 up" |
        nsenter --target "$init" --net ip -batch -
}

# The link goes first, so that no peer hears the host's connections close.
power_cut() {
    _on_switch link delete "$1" && _kill_init "$1" && rm -f "$LAB/run/$1".*
}

_kill_init() {
    local init
    [[ -s $LAB/run/$1.init ]] || return 0
    init=$(<"$LAB/run/$1.init")
    kill -KILL "$init" && wait_until 30 test ! -e "/proc/$init/ns/pid"
}

# Stops the daemons in the order that systemd would.
shut_down() {
    local daemon
    _stop_shealth "$1" || return
    for daemon in slurmd slurmrestd slurmctld munged; do
        stop "$1" $daemon || return
    done
    power_cut "$1"
}

# power_on HOST [--no-shares]: with a new boot id, an empty /tmp and /run, and the disk as it was.
power_on() {
    local LAB_SHARES=("${LAB_SHARES[@]}")
    [[ ${2:-} != --no-shares ]] || LAB_SHARES=()
    _boot "$1" || return
    if [[ $1 == ctl* ]] && _has_backup; then
        _start_one_of_two "$1"
    elif [[ $1 == ctl ]]; then
        _start_controller
    else
        # The kernel's uptime is this machine's, so slurmd has to be told of the reboot.
        _start_node "$1" -b && { ((!LAB_WITH_AGENTS)) || start "$1" agent; }
    fi
}

reboot_host() {
    shut_down "$1" && power_on "$@"
}
