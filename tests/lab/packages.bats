#!/usr/bin/env bats
# What a site installs, on hosts that cannot see the checkout or its build. All of it is made from a
# clone of the last commit, and the packages from the tarball that `meson dist` makes of that.
# The builds are nice, or their compilers would starve the daemons of the tests beside them.

# bats file_tags=slow

load lib/lab
load lib/systemd

PREFIX=/opt/site_tools/shealth
LAST_RELEASE=9e44597

setup_file() {
    _require_lab
    export WORK=$BATS_FILE_TMPDIR
    cd "$WORK" || return
    # Under sudo the checkout is another user's, which git accepts only from its global settings.
    printf '[safe]\ndirectory = *\n' >gitconfig
    GIT_CONFIG_GLOBAL=$WORK/gitconfig git clone --quiet "$LAB_CHECKOUT" clone
    meson setup --prefix=$PREFIX -Dtests=disabled clone/build clone
    nice meson install -C clone/build --destdir "$WORK/installed"
    meson dist -C clone/build --no-tests
    mkdir release
    tar -xf clone/build/meson-dist/shealth-*.tar.xz -C release --strip-components=1
    nice release/scripts/package deb "$WORK/packages"
}

teardown() {
    systemd_cluster_stop
}

# bare_cluster [OPTION...]: Slurm alone. The lab's shealth.conf is moved to $LAB.
bare_cluster() {
    local host
    SHEALTH_BUILD=/nonexistent LAB_BACKEND=${BACKEND:-scontrol} cluster_start --slurm-only --nodes 2 "$@"
    # shellcheck disable=SC2034 # `on` uses it
    LAB_ENVIRONMENT=("PATH=$PREFIX/bin:$PREFIX/sbin:/usr/sbin:/usr/bin" LANG=C.UTF-8)
    cp "$LAB/etc/shealth/shealth.conf" "$LAB"
    for host in "${HOSTS[@]}"; do
        on "$host" umount /opt/shealth/src
        on "$host" rm -r /opt/shealth /etc/shealth
    done
}

drains_and_resumes() {
    wait_until 60 all_nodes has_status ok
    fill n2 /tmp
    wait_until 30 is_drained n2 'shealth: /tmp full*'
    in_service n1
    unfill n2 /tmp
    wait_until 30 in_service n2
    prints n2 run_job --nodelist=n2
}

# A new root of this machine's release: Slurm, systemd, the lab's tools, and no library but those
# that the packages ask for.
clean_root() {
    local package needed
    needed=$(for package in "$WORK"/packages/*.deb; do dpkg-deb --field "$package" Depends; done)
    mapfile -t LAB_ROOT_PACKAGES < <(tr , '\n' <<<"$needed" | awk '!/shealth/ { print $1 }' | sort -u)
    LAB_ROOT_PACKAGES+=(slurmctld slurmd munge systemd iproute2 procps)
    # shellcheck disable=SC1091 # this machine's
    source /etc/os-release
    _debian_root "$VERSION_CODENAME" ${UBUNTU_CODENAME:+--components=main,universe}
}

# install_packages HOST PACKAGE: as a site does, on a running host.
install_packages() {
    on "$1" cp -a "$LAB/dpkg" /var/lib
    on "$1" dpkg --install "$LAB"/packages/{shealth,"$2"}_*.deb
    on "$1" shealth config >/dev/null
    put "$1" /etc/shealth/shealth.conf <"$LAB/shealth.conf"
    on "$1" systemctl is-enabled "$2"
    on "$1" systemctl restart "$2"
}

# packaged_cluster [OPTION...]: on the nodes, Debian's own units run munged and slurmd. $ROOT,
# $BACKEND and $PACKAGES may name others than a clean root, scontrol and this commit's.
packaged_cluster() {
    local host node
    CLEAN_ROOT=${ROOT:-$(clean_root)}
    # shellcheck disable=SC2317 # the lab calls it
    lab_root() { echo "$CLEAN_ROOT"; }
    bare_cluster "$@"
    cp -a "${PACKAGES:-$WORK/packages}" "$LAB/packages"
    cp -a "$CLEAN_ROOT/var/lib/dpkg" "$LAB"
    for host in "${CONTROLLERS[@]}"; do
        on "$host" sh -c 'umount /var/lib/shealth && rmdir /var/lib/shealth'
        systemd_boot "$host"
        install_packages "$host" shealth-aggregator
    done
    for node in "${NODES[@]}"; do
        stop "$node" slurmd
        stop "$node" munged
        systemd_boot "$node"
        unit "$node" munge.service.d/lab.conf '[Service]' User=root Group=root Environment=OPTIONS=--force
        on "$node" systemctl start munge slurmd
        install_packages "$node" shealth-agent
    done
}

# unit HOST FILE LINE...
unit() {
    printf '%s\n' "${@:3}" | put "$1" "/etc/systemd/system/$2" && on "$1" systemctl daemon-reload
}

failures() {
    shealth log --json | jq -en '[input.events[] | select(.status == "fail")] | length | select(. > 0)'
}

# unit_status HOST UNIT FIELD: of its main process, from /proc.
unit_status() {
    on "$1" sed -n "s/^$3:\t//p" "/proc/$(on "$1" systemctl show --value -p MainPID "$2")/status"
}

# answer_meets JQ_CONDITION COMMAND...
answer_meets() {
    shealth "${@:2}" --json | jq -en "input | $1"
}

@test "packages: a clone, installed under another prefix, drains and resumes a node" {
    bare_cluster
    local host
    for host in "${HOSTS[@]}"; do
        tar -cC "$WORK/installed" opt | on "$host" tar -xC /
        put "$host" $PREFIX/etc/shealth/shealth.conf <"$LAB/shealth.conf"
    done
    on ctl systemd-analyze verify --man=no $PREFIX/lib/systemd/system/shealth-{agent,aggregator}.service
    start ctl aggregator
    all_nodes start agent
    drains_and_resumes
    # shellcheck disable=SC2016 # expanded on the host
    prints 'n1 n2' on user@n1 bash -c 'source "$0" && COMP_WORDS=(shealth why n) COMP_CWORD=2 &&
        _shealth shealth n why && echo "${COMPREPLY[*]}"' $PREFIX/share/bash-completion/completions/shealth
}

@test "packages: Debian's, in a clean root and under systemd, drain and resume a node" {
    packaged_cluster
    drains_and_resumes
    on n1 env -i SLURMD_NODENAME=n1 /usr/sbin/shealth-hook

    # The sandbox is in force, and hides neither munged nor StateSaveLocation.
    prints "$LAB_SLURM_UID*" unit_status ctl shealth-aggregator Uid
    prints 2 unit_status ctl shealth-aggregator Seccomp
    answer_meets '.notices == []' status
    on ctl chown root /var/spool/slurmctld
    wait_until 20 answer_meets '.notices[0].name == "StateSaveLocation"' status
    on ctl chown slurm /var/spool/slurmctld

    # Installing over it restarts the aggregator, and keeps the site's settings and its drains.
    fill n2 /tmp
    wait_until 30 is_drained n2
    local pid
    pid=$(unit_status ctl shealth-aggregator Pid)
    on ctl dpkg --install "$LAB"/packages/shealth{,-aggregator}_*.deb
    prints "!($pid)" unit_status ctl shealth-aggregator Pid
    unfill n2 /tmp
    wait_until 60 in_service n2

    on n1 dpkg --purge shealth-agent shealth
    wait_until 30 has_status n1 silent
    on n1 test ! -e /etc/shealth
    in_service n1
}

@test "packages: under systemd a late mount keeps jobs off, and a shutdown drains nothing" {
    packaged_cluster --conf 'Check=mount Path=/data' --conf OnIncident=drain
    wait_until 60 all_nodes is_drained 'shealth: /data*'

    # n1's agent is told to stop only after three rounds, in which nothing else may have stopped.
    unit n1 data.mount '[Mount]' What=data Where=/data Type=tmpfs Options=_netdev
    unit n1 shealth-agent.service.d/slow.conf '[Service]' 'ExecStop=/bin/sleep 3'
    on n1 systemctl start data.mount remote-fs.target
    # Nothing orders a nofail mount, so n2's agent must not wait for a service that is slow to stop.
    unit n2 data.mount '[Mount]' What=data Where=/data Type=tmpfs Options=_netdev,nofail
    unit n2 slow.service '[Unit]' After=multi-user.target \
        '[Service]' RemainAfterExit=yes ExecStart=/bin/true 'ExecStop=/bin/sleep 3'
    on n2 systemctl start data.mount remote-fs.target slow.service
    wait_until 30 all_nodes in_service

    local before
    before=$(failures)
    all_nodes systemd_shut_down
    not on n1 systemctl is-active slurmd munge data.mount
    not on n2 systemctl is-active slurmd munge data.mount
    wait_until 30 all_nodes has_status silent
    prints "$before" failures
    all_nodes in_service
}

# It keeps the path and the body of each POST in $LAB/posts.
start_https_receiver() {
    put ctl /usr/sbin/receiver 755 <<END
#!/bin/bash
read -r _ path _
while read -r name value && [[ \$value ]]; do [[ \${name,,} != content-length: ]] || length=\${value%?}; done
echo "\$path \$(head -c "\$length")" >>$LAB/posts
printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
END
    on ctl openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=ctl \
        -addext subjectAltName=DNS:ctl -keyout /etc/key.pem -out /etc/cert.pem
    spawn ctl receiver socat OPENSSL-LISTEN:8443,fork,verify=0,cert=/etc/cert.pem,key=/etc/key.pem EXEC:receiver
}

# Slurm 22.05 cannot update nodes over REST, and a clean root has no file server.
on_slurm_24_11() { export LAB_SLURM=24.11; }

@test "packages: REST, metrics, the page and notifications work inside the sandbox" {
    on_slurm_24_11
    ROOT=$(lab_root) BACKEND=rest packaged_cluster --conf MetricsListen=9870 --conf WebListen=9871
    start_https_receiver
    _write_rest_token
    put ctl /etc/shealth/webhook <<<https://ctl:8443/hook
    put ctl /etc/shealth/alertmanager <<<https://ctl:8443
    printf '%s\n' CaFile=/etc/cert.pem WebhookUrlFile=/etc/shealth/webhook \
        AlertmanagerUrlFile=/etc/shealth/alertmanager | on ctl tee -a /etc/shealth/shealth.conf
    # So that nothing but REST can have done it.
    unit ctl shealth-aggregator.service.d/lab.conf '[Service]' 'InaccessiblePaths=/usr/bin/scontrol /usr/bin/sinfo'
    on ctl systemctl restart shealth-aggregator
    wait_until 60 all_nodes has_status ok
    prints 2 unit_status ctl shealth-aggregator Seccomp

    fill n2 /tmp
    wait_until 60 is_drained n2 'shealth: /tmp full*'
    wait_until 20 prints '*shealth_drains_total 1*' on n1 curl -fsS http://ctl:9870/metrics
    wait_until 20 prints '*/tmp full*' on ctl curl -fsS http://127.0.0.1:9871/api/overview
    wait_until 60 grep '^/hook .*n2.*/tmp full' "$LAB/posts"
    wait_until 60 grep '^/api/v2/alerts .*ShealthNodeDrained' "$LAB/posts"
    unfill n2 /tmp
    wait_until 60 in_service n2
    wait_until 20 answer_meets '.notices == []' status
}

@test "packages: inside the sandbox a standby takes over, and the primary steps down without a restart" {
    on_slurm_24_11
    ROOT=$(lab_root) packaged_cluster --backup --nodes 1
    wait_until 60 answer_meets '[.aggregators[].state] == ["active", "ready"]' status
    fill n1 /tmp
    wait_until 60 is_drained n1
    scontrol takeover || true
    wait_until 90 answer_meets '[.aggregators[].state] == ["ready", "active"]' status
    prints 0 on ctl systemctl show --value -p NRestarts shealth-aggregator
    unfill n1 /tmp
    wait_until 90 in_service n1
}

released_packages() (
    exec 9>"$WORK/released.lock" && flock 9
    if [[ ! -d $WORK/released ]]; then
        git -C "$WORK/clone" archive --prefix=source/ $LAST_RELEASE | tar -xC "$WORK" &&
            nice "$WORK/source/scripts/package" deb "$WORK/released" >&2 || return
    fi
    echo "$WORK/released"
)

# upgrade PACKAGE HOST...
upgrade() {
    local host before
    for host in "${@:2}"; do
        before=$(unit_status "$host" "$1" Pid)
        on "$host" dpkg --force-confold --install "$LAB"/new/{shealth,"$1"}_*.deb
        prints "!($before)" unit_status "$host" "$1" Pid
    done
}
upgrade_aggregator() { upgrade shealth-aggregator ctl; }
upgrade_agents() { upgrade shealth-agent "${NODES[@]}"; }

whole_history() { shealth log --json | jq -cn 'input.events[] | [.time, .event, .node, .check, .text, .by]'; }
changes_in_slurm() { log_of ctl slurmctld | sed -nE 's/.*node (n[0-9]) state set to ([A-Z]{4}).*/\1:\2/p' | xargs; }

# n4 breaks and recovers, which takes every part of both releases.
still_works() {
    wait_until 60 has_status n4 ok
    make_read_only n4 /var/spool/slurmd
    wait_until 60 is_drained n4 'shealth: *'
    make_writable n4 /var/spool/slurmd
    wait_until 60 has_status n4 ok
    wait_until 90 in_service n4
}

# upgrades_safely FIRST SECOND: with a drain by the policy, one by a person and one that is not ours.
upgrades_safely() {
    PACKAGES=$(released_packages) packaged_cluster --nodes 4 --conf MaxDrained=4
    cp -a "$WORK/packages" "$LAB/new"
    wait_until 60 all_nodes has_status ok
    fill n1 /tmp
    wait_until 60 is_drained n1
    shealth drain n2 -m 'ticket 7'
    scontrol update NodeName=n3 State=DRAIN Reason=cables
    shealth mute dns n1 --for 1h -m 'new resolver'
    wait_until 20 prints 'n1 n2' events_of drain
    local step before
    before=$(whole_history)
    [[ $before == *'ticket 7'*'new resolver'* ]]

    for step; do
        "$step"
        still_works
        prints 'new resolver' status_says '.mutes[].why'
    done
    prints 'n1:DRAI n2:DRAI n3:DRAI n4:DRAI n4:IDLE n4:DRAI n4:IDLE' changes_in_slurm
    [[ $(whole_history) == "$before"* ]]
    prints 'n1 n2 n4 n4' events_of drain
    unfill n1 /tmp
    shealth resume n2
    wait_until 60 prints n3 drained_nodes
}

@test "packages: an upgrade from the last release, aggregator first, loses no drain and makes none" {
    upgrades_safely upgrade_aggregator upgrade_agents
}

@test "packages: an upgrade from the last release, agents first, loses no drain and makes none" {
    upgrades_safely upgrade_agents upgrade_aggregator
}

@test "packages: the RPMs hold the same files as Debian's, and no file is in two packages" {
    nice "$WORK/release/scripts/package" rpm "$WORK/rpms"
    cd "$BATS_TEST_TMPDIR"
    local name
    for name in shealth shealth-agent shealth-aggregator; do
        dpkg-deb --fsys-tarfile "$WORK/packages/$name"_*.deb | tar -t |
            sed '/\/$/d; /changelog/d; s,^\./lib,./usr/lib,; s/^\.//; s/\.gz$//' | sort >"$name.deb"
        rpm --dbpath "$PWD" --query --queryformat '[%{FILEMODES:perms} %{FILENAMES}\n]' \
            --package "$WORK/rpms/$name"-[0-9]*.rpm | sed -n 's/\.gz$//; s/^-[^ ]* //p' |
            sort >"$name.rpm"
        grep -q "bin/$name$" "$name.rpm"
        diff "$name.deb" "$name.rpm"
    done
    [[ -z $(sort ./*.deb | uniq --repeated) ]]
}
