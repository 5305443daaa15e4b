# `shealth check` on this machine, as a node n1 whose core checks are off.

bats_require_minimum_version 1.5.0

setup() {
    BUILD=$(realpath "${SHEALTH_BUILD:-$BATS_TEST_DIRNAME/../../build}")
    PATH=$BUILD:$PATH
    umask 022
    cd "$BATS_TEST_TMPDIR" || return
    export LC_ALL=C SLURM_CONF=$PWD/slurm.conf SHEALTH_CONF=$PWD/shealth.conf SLURMD_NODENAME=n1
    node_has CPUs=1
    configure
}

# node_has KEY=VALUE...: its line in slurm.conf.
node_has() {
    printf '%s\n' SlurmctldHost=ctl "NodeName=n1 $*" >slurm.conf
}

configure() {
    printf 'Check=%s Action=off\n' slurmd port munge launch controller disk mount dns stuck config >shealth.conf
    printf '%s\n' "RunDir=$PWD/run" "$@" >>shealth.conf
}

# finds GLOB [LINE...]: with these lines, the findings read "STATUS SUMMARY (DETAIL)".
finds() {
    local found
    configure "${@:2}"
    found=$(shealth check --json | jq -r '.checks[] | "\(.status) \(.summary) (\(.detail))"')
    # shellcheck disable=SC2053 # a pattern
    [[ $found == $1 ]] || { echo "expected '$1', found '$found'" && false; }
}

# script NAME BODY
script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod 755 "$1"
}

eventually() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.05
    done
}
