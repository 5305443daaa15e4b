# Daemons on hosts, each known by the pid recorded when it started.
#
# The names are munged, slurmd, slurmctld, slurmrestd, slurmdbd, mariadbd, dnsmasq, agent and
# aggregator, and whatever a test gives to spawn. Output is appended to $LAB/log/HOST.NAME.

# start HOST DAEMON [ARG...]: returns once the daemon serves (the agent: once it can be stopped).
start() {
    local host=$1 daemon=$2 user=root command ready
    case $daemon in
    munged)
        command=(munged --foreground --force --origin "$(address_of "$host")")
        ready=(on "$host" munge --no-input)
        ;;
    slurmd)
        command=(slurmd -D)
        ready=(_holds_port "$host" slurmd)
        ;;
    slurmctld)
        user=slurm command=(slurmctld -D)
        ready=(_holds_port "$host" slurmctld)
        ;;
    slurmrestd)
        local plugin=slurmctld
        [[ $(slurm_version) != 22.05* ]] || plugin=v0.0.38
        user=slurmrestd
        command=(env SLURM_JWT=daemon 'SLURMRESTD_SECURITY=disable_unshare_sysv,disable_unshare_files'
            slurmrestd -a rest_auth/jwt -s "$plugin" 127.0.0.1:6820)
        ready=(_holds_port "$host" slurmrestd)
        ;;
    dnsmasq)
        command=(dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --local=/#/
            --addn-hosts=/etc/hosts.dns)
        ready=(_holds_port "$host" dnsmasq)
        ;;
    mariadbd)
        user=slurm command=(mariadbd "${LAB_MARIADB_OPTIONS[@]}")
        ready=(_holds_port "$host" mariadbd)
        ;;
    slurmdbd)
        user=slurm command=(slurmdbd -D)
        ready=(_holds_port "$host" slurmdbd)
        ;;
    agent)
        command=(shealth-agent)
        ready=(_hears_signals "$host" agent)
        ;;
    aggregator)
        user=slurm command=(shealth-aggregator)
        ready=(_holds_port "$host" aggregator)
        ;;
    *) fail "no daemon named $daemon" || return ;;
    esac
    spawn "$user@$host" "$daemon" "${command[@]}" "${@:3}" &&
        wait_until 30 _ready_or_gone "$host" "$daemon" "${ready[@]}" || return
    is_running "$host" "$daemon" || fail "$host: $daemon exited $(exit_status_of "$host" "$daemon") at start"
}

_ready_or_gone() {
    "${@:3}" || not is_running "$1" "$2"
}

# spawn [USER@]HOST NAME COMMAND...: runs any command as a daemon.
spawn() {
    local host=${1#*@} user=root record
    [[ $1 != *@* ]] || user=${1%@*}
    record=$LAB/run/$host.$2
    not is_running "$host" "$2" || fail "$host: $2 is already running" || return
    rm -f "$record".{pid,exit}
    # shellcheck disable=SC2016 # expanded on the host
    on "$host" setsid --fork sh -c '"$@" & echo $! >"$0.pid"; wait $!; echo $? >"$0.exit"' "$record" \
        env --default-signal setpriv --reuid="$user" --regid="$user" --clear-groups "${@:3}" \
        </dev/null &>>"$LAB/log/$host.$2" 3>&- 4>&- &&
        wait_until 30 test -s "$record.pid"
}

is_running() {
    [[ -s $LAB/run/$1.$2.pid && ! -s $LAB/run/$1.$2.exit ]]
}

# The pid as its host sees it.
pid_of() {
    is_running "$1" "$2" || fail "$1: $2 is not running" || return
    cat "$LAB/run/$1.$2.pid"
}

# The pid as the test sees it.
_outer_pid_of() {
    local inner pid
    inner=$(pid_of "$1" "$2") || return
    for pid in $(pgrep --ns "$(<"$LAB/run/$1.init")" --nslist pid); do
        ! grep -qs "^NSpid:.*\s$inner$" "/proc/$pid/status" || { echo "$pid" && return; }
    done
    return 1
}

exit_status_of() {
    cat "$LAB/run/$1.$2.exit"
}

log_of() {
    cat "$LAB/log/$1.$2"
}

# has_logged HOST DAEMON REGEX
has_logged() {
    [[ -e $LAB/log/$1.$2 ]] || return 127 # which `not` does not take for a no
    grep -Eq -- "$3" "$LAB/log/$1.$2"
}

# signal HOST DAEMON SIGNAL
signal() {
    local pid
    pid=$(pid_of "$1" "$2") && on "$1" kill -s "$3" "$pid"
}

stop() {
    is_running "$1" "$2" || return 0
    thaw "$1" "$2" && signal "$1" "$2" TERM && wait_until 20 not is_running "$1" "$2"
}

crash() {
    signal "$1" "$2" KILL && wait_until 20 not is_running "$1" "$2"
}

restart() {
    stop "$1" "$2" && start "$@"
}

freeze() {
    signal "$1" "$2" STOP &&
        wait_until 20 on "$1" grep -q '^State:.T' "/proc/$(pid_of "$1" "$2")/status"
}

thaw() {
    signal "$1" "$2" CONT
}

# Asks the kernel rather than connecting, which would put errors in the daemon's log.
_holds_port() {
    local pid
    pid=$(pid_of "$1" "$2") && [[ $(on "$1" ss -Hltnp) == *"pid=$pid,"* ]]
}

_hears_signals() {
    local pid
    pid=$(pid_of "$1" "$2") && [[ $(on "$1" ls -l "/proc/$pid/fd") == *signalfd* ]]
}
