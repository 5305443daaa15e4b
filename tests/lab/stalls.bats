#!/usr/bin/env bats
# Whatever the aggregator has to wait for, it goes on answering and draining.

# bats file_tags=slow

load lib/lab
load lib/systemd

teardown() { systemd_cluster_stop; }

# Slurm's own commands read another slurm.conf than the one that hangs.
answers() { LAB_TIMEOUT=10 on ctl env SHEALTH_CONF="$LAB/etc/shealth/shealth.conf" shealth "$@"; }
trouble() { answers status --json | jq -r ".notices[] | select(.name == \"$1\") | .summary + \": \" + .detail"; }
status_is() { answers why "$1" --json | jq -en "input.status == \"$2\""; }

@test "stalls: an Include that is a FIFO, and a slurm.conf on a hung mount" {
    cluster_start --nodes 1 --no-aggregator --no-agents
    mount_share ctl /conf
    on ctl cp /etc/slurm/slurm.conf /conf
    on ctl tee -a /etc/shealth/shealth.conf <<<SlurmConf=/conf/slurm.conf
    start ctl aggregator
    start n1 agent
    wait_until 30 status_is n1 ok

    on ctl sh -c 'mkfifo /tmp/fifo && echo Include /tmp/fifo >>/conf/slurm.conf'
    wait_until 20 prints '*cannot include /tmp/fifo: it is a FIFO*' trouble slurm.conf
    on ctl cp /etc/slurm/slurm.conf /conf
    wait_until 20 prints '' trouble slurm.conf

    hang_mount ctl /conf
    wait_until 20 prints '*is /conf/slurm.conf on a hung mount*' trouble config-files
    fill n1 /tmp
    wait_until 20 status_is n1 fail
    repair_mount ctl /conf
    wait_until 40 is_drained n1
    prints '' trouble config-files
}

@test "stalls: a reload does not kill an aggregator that is still reading slurm.conf" {
    cluster_start --nodes 1 --slurm-only
    mount_share ctl /conf
    on ctl cp /etc/slurm/slurm.conf /conf
    on ctl tee -a /etc/shealth/shealth.conf <<<SlurmConf=/conf/slurm.conf
    hang_mount ctl /conf
    spawn slurm@ctl aggregator shealth-aggregator
    wait_until 20 prints 'S shealth-*' on ctl ps -o state=,comm= "$(pid_of ctl aggregator)"
    signal ctl aggregator HUP
    repair_mount ctl /conf
    wait_until 20 status_is n1 unmonitored
}

@test "stalls: a secret on a hung mount, and a resolver that is silent" {
    cluster_start --nodes 1 --dns
    mount_share ctl /secrets
    put ctl /secrets/webhook <<<http://127.0.0.1:8065/
    put ctl /etc/shealth/alertmanager <<<http://alerts.lab:9093
    put ctl /etc/resolv.conf <<<"nameserver $(address_of ctl)"$'\noptions timeout:30 attempts:2'
    block_resolver ctl
    hang_mount ctl /secrets
    reload_with WebhookUrlFile=/secrets/webhook AlertmanagerUrlFile=/etc/shealth/alertmanager
    fill n1 /tmp
    wait_until 20 is_drained n1
    wait_until 30 prints '*cannot read /secrets/webhook in time: is it on a hung mount?' trouble webhook
    prints 'cannot notify the alertmanager*' trouble alertmanager
    unfill n1 /tmp
    wait_until 20 in_service n1
    repair_mount ctl /secrets
    wait_until 40 prints '*connect to server' trouble webhook
}

@test "stalls: a user directory that is down" {
    cluster_start --nodes 1 --no-aggregator --no-agents
    spawn slurm@ctl aggregator env LD_PRELOAD=/opt/shealth/bin/tests/bench/stall.so shealth-aggregator
    spawn n1 agent env LD_PRELOAD=/opt/shealth/bin/tests/bench/stall.so shealth-agent
    wait_until 30 status_is n1 ok
    each ctl n1 -- on touch /run/stall-users
    reload_with AdminUsers=user
    wait_until 20 prints '*or the user directory down*' trouble config-files
    fill n1 /tmp
    wait_until 20 is_drained n1
    not on user@ctl shealth pause
    each ctl n1 -- on rm /run/stall-users
    wait_until 20 on user@ctl shealth pause
}

restarts_of() { on "$1" systemctl show --value -p NRestarts "shealth-$2"; }

@test "stalls: systemd restarts a daemon whose loop stands still, and no other" {
    cluster_start --slurm-only --nodes 1
    local pair host daemon
    for pair in ctl:aggregator n1:agent; do
        host=${pair%:*} daemon=${pair#*:}
        systemd_boot "$host"
        grep -q '^WatchdogSec=' "$SHEALTH_BUILD/deploy/shealth-$daemon.service"
        sed -E 's,^ExecStart=.*/,ExecStart=/opt/shealth/bin/,; s/^(WatchdogSec)=.*/\1=3/; s/^(RestartSec)=.*/\1=0/' \
            "$SHEALTH_BUILD/deploy/shealth-$daemon.service" | put "$host" "/etc/systemd/system/shealth-$daemon.service"
        printf '%s\n' '[Service]' Environment=SHEALTH_CONF=/etc/shealth/shealth.conf WatchdogSignal=SIGKILL |
            put "$host" "/etc/systemd/system/shealth-$daemon.service.d/lab.conf"
        # The unit lets the aggregator have a port that no user can take.
        on "$host" tee -a /etc/shealth/shealth.conf <<<Port=687
        on "$host" sh -c "systemctl daemon-reload && systemctl start shealth-$daemon"
    done
    wait_until 30 has_status n1 '@(ok|warn|fail)'
    holds_for 5 prints 0 restarts_of n1 agent
    prints 0 restarts_of ctl aggregator
    on ctl systemctl kill --signal=STOP shealth-aggregator
    on n1 systemctl kill --signal=STOP shealth-agent
    wait_until 30 prints 1 restarts_of ctl aggregator
    wait_until 30 prints 1 restarts_of n1 agent
    wait_until 30 has_status n1 '@(ok|warn|fail)'
}
