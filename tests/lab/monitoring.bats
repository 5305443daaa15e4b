#!/usr/bin/env bats
# Prometheus, Alertmanager and the webhook.

load lib/lab

RULES=/opt/shealth/src/deploy/prometheus/shealth.rules.yml

metrics() { on ctl curl -fsS http://127.0.0.1:9870/metrics; }
prometheus_says() { on ctl curl -fsSG http://127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" | jq -r '.data.result[].value[1]'; }
alerts() { on ctl curl -fsS http://127.0.0.1:9093/api/v2/alerts | jq -r '[.[].labels | .alertname + ":" + (.node // .check // .name)] | sort | join(" ")'; }
age_of_alerts() { on ctl curl -fsS http://127.0.0.1:9093/api/v2/alerts | jq 'map(now - (.startsAt | sub("[.].*"; "Z") | fromdate) | floor) | min'; }
messages() { jq -r .text "$LAB/messages"; }

# A chat server: it keeps the body of each POST to its secret path, and the second at which it came.
# The script $LAB/answer, if there is one, answers once in its place.
start_chat() {
    cat >"$LAB/chat" <<END
#!/bin/bash
read -r request
while read -r name value && [[ \$value ]]; do [[ \${name,,} != content-length: ]] || length=\${value%?}; done
[[ \$request == 'POST /hooks/SECRET '* ]] && date +%s >>$LAB/times && head -c "\$length" >>$LAB/messages || exit
! mv $LAB/answer $LAB/answered 2>/dev/null || exec sh $LAB/answered
printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
END
    chmod +x "$LAB/chat"
    spawn ctl chat socat TCP-LISTEN:8065,bind=127.0.0.1,reuseaddr,fork "EXEC:$LAB/chat"
}

@test "monitoring: metrics are off unless asked for, pass promtool, and reach a real Prometheus" {
    cluster_start --share /shared --conf MaxDrained=1
    not metrics
    stop ctl aggregator
    on ctl tee -a /etc/shealth/shealth.conf <<<MetricsListen=127.0.0.1:9870
    start ctl aggregator
    put ctl /tmp/prometheus.yml <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [$RULES]
scrape_configs: [{job_name: shealth, static_configs: [{targets: ['127.0.0.1:9870']}]}]
END
    spawn ctl prometheus prometheus --config.file=/tmp/prometheus.yml --storage.tsdb.path=/var/tmp/tsdb \
        --web.listen-address=127.0.0.1:9090
    each n1 n2 -- fill /tmp
    wait_until 60 prints 1 prometheus_says 'shealth_held_nodes{why="budget"}'
    wait_until 20 prints 1 prometheus_says shealth_drains_total
    prints 2 prometheus_says 'shealth_failing_nodes{check="disk:/tmp"}'
    each "${NODES[@]}" -- lose_mount /shared
    wait_until 30 prints 1 prometheus_says 'ALERTS{alertname="ShealthIncident", alertstate="firing"}'
    metrics | promtool check metrics
    [[ $(metrics) != *n3* ]]
    # Only standby.bats has a standby.
    for name in $(on ctl grep -o 'shealth_[a-z_]*' $RULES | grep -vx shealth_standby_ready); do
        metrics | grep -q "^$name"
    done
    stop ctl aggregator
    wait_until 30 prints 1 prometheus_says 'ALERTS{alertname="ShealthAggregatorDown"}'
}

# bats test_tags=slow
@test "monitoring: Alertmanager gets one alert for an incident, and hears of its end" {
    cluster_start --share /shared
    put ctl /tmp/alertmanager.yml <<<'{route: {receiver: nobody}, receivers: [{name: nobody}]}'
    printf '\xef\xbb\xbfhttp://127.0.0.1:9093/\r\n' | put ctl /etc/shealth/alertmanager
    reload_with AlertmanagerUrlFile=/etc/shealth/alertmanager
    fill n2 /tmp
    wait_until 20 is_drained n2
    wait_until 20 prints 'cannot notify*' notice alertmanager
    spawn ctl alertmanager prometheus-alertmanager --config.file=/tmp/alertmanager.yml --storage.path=/tmp/alerts \
        --web.listen-address=127.0.0.1:9093 --cluster.listen-address=
    wait_until 60 prints ShealthNodeDrained:n2 alerts
    (($(age_of_alerts) >= 0 && $(age_of_alerts) <= SECONDS))
    kill_share /shared
    wait_until 30 prints 'ShealthIncident:mount:/shared ShealthNodeDrained:n2' alerts
    unfill n2 /tmp
    each "${NODES[@]}" -- repair_mount /shared
    wait_until 30 prints '' alerts
}

@test "monitoring: the webhook is retried, delays no drain, keeps text as text and its URL secret" {
    cluster_start --share /shared
    put ctl /etc/shealth/webhook <<<http://127.0.0.1:8065/hooks/SECRET
    reload_with WebhookUrlFile=/etc/shealth/webhook
    # shellcheck disable=SC2016 # markup
    shealth drain n1 -m '<!channel> ```@all & co'
    wait_until 20 prints 'cannot notify*' notice webhook
    start_chat
    wait_until 40 prints "shealth on lab*drain n1 by root: shealth: &lt;!channel&gt; '''@all &amp; co*" messages
    kill_share /shared
    wait_until 30 prints '*incident 1: /shared disconnected on n*' messages
    freeze ctl chat
    fill n2 /tmp
    wait_until 20 is_drained n2
    thaw ctl chat
    wait_until 30 prints '*drain n2: shealth: /tmp full*' messages
    (($(messages | grep -c /shared) == 1))
    [[ $(log_of ctl aggregator && shealth config && shealth log && shealth status --json) != *SECRET* ]]
}

# answer_once STATUS HEADER COMMAND: the command prints the body.
answer_once() {
    printf '%s\n' "printf 'HTTP/1.1 $1 -\r\n$2\r\nConnection: close\r\n\r\n'" "$3" >"$LAB/answer"
}

times_posted() { messages | grep -c "$1"; }

# bats test_tags=slow
@test "monitoring: the webhook drops what is refused, obeys Retry-After, and bounds its reply and its text" {
    cluster_start --nodes 1 --slurm 'NodeName=n1' --slurm 'NodeName=x[1-9] NodeAddr=127.0.1.[1-9] State=IDLE' \
        --conf WebhookUrlFile=/etc/shealth/webhook
    put ctl /etc/shealth/webhook <<<http://127.0.0.1:8065/hooks/SECRET
    start_chat
    answer_once 400 'Server: chat' 'printf invalid_payload'
    shealth drain x1 -m first
    wait_until 30 prints '*refused a message, which is dropped (HTTP status 400: invalid_payload)*' log_of ctl aggregator

    answer_once 429 'Retry-After: 6' true
    shealth drain x2 -m second
    wait_until 30 prints 2 times_posted second
    prints 1 times_posted first
    (($(sed -n 3p "$LAB/times") - $(sed -n 2p "$LAB/times") >= 6))

    answer_once 200 'Server: chat' 'head -c 400M /dev/zero && touch /tmp/all-read'
    shealth drain x3 -m third
    wait_until 30 prints 1 times_posted third

    # Each & takes five characters.
    local i pids=()
    for i in {4..9}; do
        shealth drain "x$i" -m "long$i $(printf '&%.0s' {1..170})" &
        pids+=($!)
    done
    wait "${pids[@]}"
    wait_until 30 prints 6 times_posted long
    (($(jq -s 'map(.text | length) | max' "$LAB/messages") <= 4000))
    prints 1 times_posted third
    on ctl test ! -e /tmp/all-read
    prints '' notice webhook
}

# bats test_tags=slow
@test "monitoring: idle connections, from any number of addresses, do not shut out /metrics" {
    cluster_start --nodes 1 --conf MetricsListen=127.0.0.1:9870
    # shellcheck disable=SC2016 # expanded on the host
    spawn user@ctl idle bash -c 'for i in {1..40}; do exec {fd}<>/dev/tcp/127.0.0.1/9870; done
        for i in {1..80}; do socat -u TCP:127.0.0.1:9870,bind=127.0.0.$((2 + i % 10)) /dev/null & done
        wait'
    wait_until 20 has_logged ctl aggregator 'MetricsListen: all 64 connections are in use; closing one from 127.0.0.1'
    holds_for 3 on ctl curl -fsS --max-time 3 http://127.0.0.1:9870/metrics
}
