# A real Linux kernel under QEMU, for faults that namespaces cannot make. docs/testing.md lists the
# helpers.
#
# A test file says `load lib/guest`. The guest boots once for the file, whose tests run in turn. It
# runs this machine's programs, has no network to the outside, and can write only to $GUEST.

GUEST_LIB=$(cd "${BASH_SOURCE[0]%/*}" && pwd)

source "$GUEST_LIB/../../lab/lib/lab.bash"
source "$GUEST_LIB/image.bash"
source "$GUEST_LIB/nfs.bash"
source "$GUEST_LIB/disks.bash"

# A file that defines its own setup_file or teardown_file must call guest_start and guest_stop.
setup_file() { guest_start; }
teardown_file() { guest_stop; }

teardown() {
    [[ -n ${BATS_TEST_COMPLETED:-} ]] || tail -n "${LAB_LOG_LINES:-20}" "$GUEST"/log/* >&2
    LAB=$GUEST sanitizers_are_quiet
}

guest_start() {
    local kernel
    export BATS_NO_PARALLELIZE_WITHIN_FILE=true GUEST
    _require_guest && kernel=$(_guest_kernel) && GUEST=$(mktemp -d /var/tmp/shealth-guest.XXXXXX) &&
        chmod 755 "$GUEST" && mkdir "$GUEST"/{calls,log} && mkdir -m 1777 "$GUEST/sanitizer" &&
        mkfifo "$GUEST"/{serial,monitor}.{in,out} && _write_guest_etc &&
        _guest_initramfs "$kernel" >"$GUEST/initrd" || return
    local shares=(usr:/usr etc:/etc "modules:$kernel/lib/modules" "build:$SHEALTH_BUILD") share options=()
    for share in "${shares[@]}"; do
        options+=(-virtfs "local,mount_tag=${share%%:*},path=${share#*:},security_model=none,readonly=on,multidevs=remap")
    done
    # Emulated even where there is KVM, so that the tests meet the same machine everywhere.
    setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg -cpu Nehalem -m 1536 -nodefaults \
        -display none -no-reboot -kernel "$kernel/vmlinuz" -initrd "$GUEST/initrd" \
        -append "console=ttyS0 loglevel=5 panic=-1 mitigations=off cryptomgr.notests no_timer_check GUEST=$GUEST" \
        -serial "file:$GUEST/log/console" -serial "pipe:$GUEST/serial" -monitor "pipe:$GUEST/monitor" \
        "${options[@]}" -virtfs "local,mount_tag=guest,path=$GUEST,security_model=none" \
        </dev/null &>"$GUEST/log/qemu" 3>&- 4>&- &
    echo $! >"$GUEST/pid"
    disown
    wait_until 300 _guest_is_ready_or_gone
    [[ -e $GUEST/ready ]] || fail "the guest did not boot: $(tail "$GUEST"/log/*)"
}

guest_stop() {
    [[ -d ${GUEST:-} ]] || return 0
    _guest_is_gone || kill -KILL "$(<"$GUEST/pid")"
    rm -rf "$GUEST"
}

_guest_is_gone() { [[ ! -s $GUEST/pid || ! -e /proc/$(<"$GUEST/pid")/exe ]]; }
_guest_is_ready_or_gone() { [[ -e $GUEST/ready ]] || _guest_is_gone; }

_require_guest() {
    local obstacle=
    if ((EUID != 0)); then
        obstacle="the guest needs root, to unpack its kernel and to read /etc"
    elif [[ $(uname -m) != x86_64 ]] || ! grep -qx ID=debian /etc/os-release; then
        obstacle="the guest needs Debian on x86-64"
    fi
    [[ -z $obstacle || ${CI:-} == true ]] || skip "$obstacle"
    [[ -z $obstacle ]] || fail "$obstacle"
}

# The guest has no Slurm daemons, only the files that say where their directories are.
_write_guest_etc() (
    umask 022
    mkdir -p "$GUEST"/etc/{shealth,slurm} && cd "$GUEST/etc" && _write_accounts &&
        touch fstab exports shealth/shealth.conf &&
        printf '%s\n' "127.0.0.1 localhost guest" "$NFS_NETWORK.2 nas" >hosts &&
        printf '%s: files\n' passwd group hosts automount >nsswitch.conf &&
        printf '%s\n' ClusterName=lab SlurmctldHost=guest SlurmUser=slurm NodeName=guest >slurm/slurm.conf
)

# guest COMMAND...: runs it as root, in a clean environment, within LAB_TIMEOUT seconds.
guest() {
    _guest_call "$@" </dev/null
}

# guest_script [ARG...]: runs standard input with `bash -e`. One call costs less than several.
guest_script() {
    guest bash -ec "$(cat)" script "$@"
}

# guest_put PATH [MODE]: writes standard input to a file.
guest_put() {
    # shellcheck disable=SC2016 # expanded in the guest
    _guest_call sh -c 'mkdir -p "${1%/*}/" && cat >"$1" && chmod "$2" "$1"' put "$1" "${2:-644}"
}

# guest_spawn NAME COMMAND...: starts a daemon and prints its pid. It logs to $GUEST/log/NAME.
guest_spawn() {
    # shellcheck disable=SC2016 # expanded in the guest
    guest sh -c 'setsid "$@" >>"$0" 2>&1 & echo $!' "$GUEST/log/$1" "${@:2}"
}

# guest_monitor COMMAND: a line for QEMU's monitor.
guest_monitor() {
    echo "$*" 1<>"$GUEST/monitor.in"
}

_guest_call() {
    local call word LAB_ENVIRONMENT
    LAB=$GUEST _set_environment
    call=$(mktemp -d "$GUEST/calls/XXXXXX") && cat >"$call/in" || return
    for word in export "${LAB_ENVIRONMENT[@]}"; do
        printf "'%s' " "$word"
    done >"$call/command"
    printf '\nexec /usr/bin/env --' >>"$call/command"
    for word; do
        printf " '%s'" "${word//\'/\'\\\'\'}"
    done >>"$call/command"
    echo "$call" 1<>"$GUEST/serial.in"
    wait_until "${LAB_TIMEOUT:-120}" test -s "$call/status" 2>/dev/null ||
        fail "no answer from the guest: $*" || return 126
    cat "$call/out" && cat "$call/err" >&2
    return "$(<"$call/status")"
}

# guest_configure LINE...: makes these the guest's only checks.
guest_configure() {
    printf '%s\n' Check={slurmd,port,munge,dns,config,controller,launch}' Action=off' "$@" |
        guest_put /etc/shealth/shealth.conf
}

# guest_findings [OPTION...]: prints `CHECK STATUS SUMMARY (DETAIL)` for each check that is not ok.
guest_findings() {
    local report
    report=$(guest shealth check --json "$@") || (($? < 4)) || return
    jq -rn 'input.checks[] | select(.status != "ok") | "\(.name) \(.status) \(.summary) (\(.detail))"' <<<"$report"
}

# guest_finds [GLOB...]: one glob for each finding, in the checks' order. Nothing else is found.
guest_finds() {
    local IFS=$'\n'
    local wanted=$*
    IFS=' ' prints "$wanted" guest_findings
}
