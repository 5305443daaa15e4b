#!/usr/bin/env bats
# shealth check and shealth config, with only those checks that need no Slurm.

bats_require_minimum_version 1.5.0

setup() {
    PATH=$(realpath "${SHEALTH_BUILD:-$BATS_TEST_DIRNAME/../../build}"):$PATH
    cd "$BATS_TEST_TMPDIR" || return
    export SLURM_CONF=slurm.conf SHEALTH_CONF=shealth.conf SLURMD_NODENAME=n1
    printf '%s\n' SlurmctldHost=127.0.0.1 'NodeName=n[1-2] NodeAddr=127.0.0.[1-2]' >slurm.conf
    printf 'Check=%s Action=off\n' slurmd port munge launch controller disk mount dns stuck >off.conf
    configure
}

configure() {
    printf '%s\n' 'Include off.conf' "$@" >shealth.conf
}

# setting NAME [OPTION...]: prints its value and its source.
setting() {
    shealth config --json "${@:2}" |
        jq -r --arg name "$1" '.[][] | select(.name == $name) | "\(.value) from \(.source)"'
}

# refused GLOB [OPTION...]: by both commands, with nothing on standard output.
refused() {
    local command
    for command in check config; do
        run -3 --separate-stderr shealth $command "${@:2}"
        # shellcheck disable=SC2053,SC2154 # a glob; bats sets stderr
        [[ -z $output && $stderr == $1 ]]
    done
}

@test "check: the exit code and the JSON give the worst status" {
    run -0 shealth check --json
    [[ $(jq -c '[.node, .status]' <<<"$output") == '["n1","ok"]' ]]
    configure 'Check=disk Path=/no/a Action=warn'
    run -1 shealth check
    configure 'Check=disk Path=/no/a Action=warn' 'Check=disk Path=/no/b'
    run -2 shealth check --json
    [[ $(jq -c '.status, .checks[-1]' <<<"$output") == '"fail"
{"name":"disk:/no/b","status":"fail","summary":"/no/b missing","detail":"No such file or directory"}' ]]
}

@test "check: colour only on a terminal" {
    run -0 shealth check
    [[ ${lines[0]} == 'n1: ok' && $output != *$'\e'* ]]
    run -0 env -u NO_COLOR TERM=xterm script -qec 'shealth check' /dev/null </dev/null
    [[ $output == *$'n1: \e[32mok'* ]]
    run -0 env NO_COLOR=1 TERM=xterm script -qec 'shealth check' /dev/null </dev/null
    [[ $output != *$'\e'* ]]
}

@test "check: escapes and invalid UTF-8 in a path or a node's name stay text" {
    configure $'Check=disk Path=/no/\e[2J\xff%n'
    run -2 shealth check -N $'n\e]0;x\a\xfe'
    [[ ${lines[0]} == 'n?]0;x??: fail' && $output == *'/no/?[2J?%n missing'* ]]
    run -2 shealth check --json
    [[ $(jq -r '.checks[-1].name' <<<"$output") == 'disk:/no/?[2J?%n' ]]
    [[ $(setting 'disk:/no/?[2J?%n') == 'Path=/no/?[2J?%n '* ]]
}

@test "check: closed or full descriptors neither crash it nor pass for success" {
    run -0 sh -c 'shealth check <&- 2>&-'
    run -3 sh -c 'shealth check >&-'
    run -3 sh -c 'shealth check >/dev/full'
    [[ $output == *'cannot write the output' ]]
}

@test "check: mistakes on the command line exit 3" {
    refused '*unrecognized option*' --verbose
    refused '*takes no --force*' --force
    refused '*usage: shealth*' n1
    run -3 shealth chek
    [[ $output == *'did you mean check?' ]]
}

@test "config: shows each value and where it came from" {
    configure Interval=10s 'Check=disk Path=/scratch Nodes=n2'
    [[ $(setting Interval) == '10s from shealth.conf:2' ]]
    [[ $(setting Mode) == 'observe from default' ]]
    [[ $(setting Aggregator) == '127.0.0.1 from slurm.conf' ]]
    [[ $(setting NodeAddr -N n2) == '127.0.0.2 from slurm.conf:2' ]]
    [[ $(setting disk:/scratch -N n2) == 'Path=/scratch '*' from shealth.conf:3' ]]
    [[ -z $(setting disk:/scratch) ]]
    [[ $(setting Interval -f <(echo Interval=1m)) == '1m from /dev/fd/'* ]]
}

@test "config: files as people save them give what clean ones give" {
    configure Mode=enforce 'Check=disk Path=/scratch MinFree=20G'
    clean=$(shealth config)
    sed -i $'1s/^/\xef\xbb\xbf/; s/=/ = /g; s/ MinFree/\xc2\xa0minfree/; s/enforce/Enforce/; s/$/\t\r/' ./*.conf
    truncate --size=-2 ./*.conf
    [[ $(shealth config) == "$clean" ]]
}

@test "config: a dynamic node's address is its host's name, whatever the node is called" {
    [[ $(SLURMD_NODENAME=dynamic7 setting NodeAddr) == "$(uname -n) from not in slurm.conf" ]]
}

@test "config: every mistake is reported, with its file and line" {
    configure Mode=enforce Timout=2s 'Include more.conf' 'Include gone.conf'
    echo 'Check=disk Path=/a MinFree=20' >more.conf
    refused "*shealth.conf:5: cannot read gone.conf*
*shealth.conf:3: unknown key 'Timout'; did you mean Timeout?
*more.conf:1: Check=disk: MinFree: '20' needs a unit*"
}

@test "config: what is no configuration file is refused with the cause" {
    refused '*cannot read gone.conf: No such file*' -f gone.conf
    refused '*Is a directory' -f .
    refused '*larger than the limit of 64 MiB' -f /dev/zero
    echo Mode=enforce | iconv -t UTF-16 >shealth.conf
    refused '*save it as UTF-8'
    configure 'Include shealth.conf'
    refused '*does a file include itself?'
    seq -f Interval=%g 20000 >shealth.conf
    refused '*more than 16384 settings'
}

@test "config: too many checks for one node are refused" {
    seq -f 'Check=disk Path=/no/%g' 1100 >>shealth.conf
    run -3 shealth check
    [[ $output == *'more than 1024 checks for n1' ]]
    run -3 shealth config
}

@test "config: a slurm.conf that Slurm would refuse is refused" {
    SLURM_CONF=gone.conf refused '*cannot read gone.conf*'
    echo 'NodeName=n[1-' >>slurm.conf
    refused "*slurm.conf:3: host list 'n?1-'*"
    : >slurm.conf
    refused '*slurm.conf has no SlurmctldHost'
}
