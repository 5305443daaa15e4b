#!/usr/bin/env bats
# The units, and that the manual, the example and the completion keep step with the programs.

bats_require_minimum_version 1.5.0

setup() {
    CHECKOUT=$(realpath "$BATS_TEST_DIRNAME/../..")
    BUILD=$(realpath "${SHEALTH_BUILD:-$CHECKOUT/build}")
    PATH=$BUILD:$PATH
    cd "$BATS_TEST_TMPDIR" || return
    export SLURM_CONF=slurm.conf SHEALTH_CONF=shealth.conf SLURMD_NODENAME=n1
    printf '%s\n' SlurmctldHost=127.0.0.1 NodeName=n1 >slurm.conf
    touch shealth.conf
}

# page NAME [SECTION]: the source, without markup.
page() {
    awk -v wanted="${2:-}" '/^# / { section = $2 } !wanted || section == wanted' \
        "$CHECKOUT/docs/man/$1.scd" | tr -d '*_'
}

commands() {
    shealth --help | sed -nE 's/^  ([a-z-]+( [a-z]+)?) .*/\1/p'
}

# Prints the options that a help text or a page lists, as "-f, --config FILE".
options() {
    grep -oE '^ *(-[a-zA-Z], )?--[a-z][a-z-]*( [A-Z]+\b)?' | sed -E 's/^ *//; /--(help|version)/d' | sort -u
}

long_options() {
    grep -oE -- '--[a-z][a-z-]*' | sed '/^--config$/d' | sort -u
}

# Prints KEY=DEFAULT for each setting of shealth.conf, and KEY= if it has no fixed default.
settings() {
    shealth config --json | jq -r '.settings | .[:map(.name) | index("NodeName")][] |
        "\(.name)=\(if .source == "default" then .value // "" else "" end)"' | sort
}

# completions WORD...: of the last word.
completions() {
    # shellcheck source=deploy/completion.bash
    source "$CHECKOUT/deploy/completion.bash"
    COMP_WORDS=(shealth "$@") COMP_CWORD=$#
    _shealth shealth "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}"
}

@test "manual: every command with its options, and no other" {
    local command all
    mapfile -t all < <(commands)
    ((${#all[@]} > 10))
    diff <(commands | sort) <(page shealth.1 COMMANDS | grep -B1 $'^\t' |
        grep -oE '^[a-z][a-z-]+( [a-z]+)?' | sort)
    for command in "${all[@]}"; do
        # shellcheck disable=SC2086 # it may be two words
        diff <(shealth $command --help | options | long_options) \
            <(page shealth.1 COMMANDS | grep -E "^$command [^a-z]" | long_options)
    done
    # shellcheck disable=SC2086
    diff <(for command in "${all[@]}"; do shealth $command --help; done | options) \
        <(page shealth.1 OPTIONS | options)
}

@test "manual: the options of the daemons and the hook" {
    local program
    for program in shealth-{agent,aggregator,hook}; do
        [[ $($program --help | options) == *--config* ]]
        diff <($program --help | options) <(page "$program.8" OPTIONS | options)
    done
}

@test "manual: every setting with its default, and no other" {
    settings | grep -qx Mode=observe
    diff <(settings) <(page shealth.conf.5 | sed -nE '/^# EXAMPLE/q; /^(Check|PartitionName)=/d
        s/^([A-Za-z]+=).* \(default (.*)\)$/\1\2/p; t; s/^([A-Za-z]+=).*/\1/p' | sort)
}

@test "manual: every field of the replies to status" {
    local field fields
    fields=$(sed -n '/^static json_t \*describe_limits/,/^}/d; /^json_t \*describe_event/,/^}/d; p' \
        "$CHECKOUT/aggregator/api/describe.c" | grep -oE '"[a-z_]+",' | tr -d '",' | sort -u)
    [[ $fields == *drained_by* ]]
    for field in $fields; do
        # Only `shealth why` prints these.
        [[ $field =~ ^(next|address|limits)$ ]] || grep -qF "*$field*" "$CHECKOUT/docs/man/shealth.1.scd" ||
            { echo "shealth.1 lacks $field" && false; }
    done
}

@test "manual: the pages are built, with their paths filled in" {
    local source
    for source in "$CHECKOUT"/docs/man/*.scd; do
        grep -q '^\.SH SEE ALSO' "$BUILD/docs/$(basename "$source" .scd)"
        run -1 grep @ "$BUILD/docs/$(basename "$source" .scd)"
    done
}

@test "example: it changes nothing, shows every setting and default, and is valid uncommented" {
    local example=$CHECKOUT/deploy/shealth.conf
    [[ $(grep '^[^#]' "$example") == 'Include conf.d/*.conf' ]]
    diff <(settings) <(sed -nE '/^# (Check|PartitionName)=/d
        s/^#([A-Za-z]+=.*)/\1/p; s/^# ([A-Za-z]+=).*/\1/p' "$example" | sort)
    sed -E '/^# SlurmConf=/d; s/^# ?([A-Za-z]+=)/\1/' "$example" >shealth.conf
    run -0 shealth config -N cn001
    [[ $output == *disk:/scratch* ]]
}

@test "completion: every command, option and type of check" {
    local command
    diff <(completions '') <(commands | cut -d' ' -f1 | sort -u)
    while read -r command; do
        # shellcheck disable=SC2086 # it may be two words
        diff <(completions $command -- | grep -vx -- --help) \
            <(shealth $command --help | options | grep -oE -- '--[a-z][a-z-]*' | sort)
    done < <(commands)
    diff <(completions checks '') <(shealth checks --json | jq -r '.types[].name' | sort)
    [[ $(completions config s) == suggest && $(completions map --by p) == partition ]]
    [[ $(completions -f shealth.conf mute --for 1h me) == memory ]]
}

@test "completion: the value of an option is not taken for a command" {
    local option count=0
    # shellcheck disable=SC2086 # it may be two words
    for option in $(commands | while read -r command; do shealth $command --help; done | options |
        grep ' [A-Z]*$' | grep -oE -- '-[a-zA-Z],|--[a-z]+' | tr -d ,); do
        [[ $(completions "$option" value paus) == pause && $(completions "$option" paus) == '' ]]
        ((++count))
    done
    ((count > 5))
}

@test "completion: a file's name stays text" {
    # shellcheck disable=SC2016 # that is its name
    local name='nhc $(touch run).conf'
    touch "$name"
    [[ $(completions import-nhc nh) == "$name" && $(completions status -f nh) == "$name" && ! -e run ]]
}

@test "units: systemd has no objection, and finds the aggregator little exposed" {
    local unit
    for unit in shealth-{agent,aggregator}.service; do
        sed "s,^ExecStart=.*/,ExecStart=$BUILD/," "$BUILD/deploy/$unit" >"$unit"
    done
    run -0 systemd-analyze verify --man=no ./shealth-{agent,aggregator}.service
    # A key or a value that it does not know is only a message.
    [[ $output != *shealth-* ]]
    systemd-analyze security --offline=yes --threshold=25 ./shealth-aggregator.service
}

@test "packages: the RPM spec has the program's version" {
    [[ $(shealth --version) == "shealth $(sed -n 's/^Version: *//p' "$CHECKOUT/deploy/rpm/shealth.spec")" ]]
}
