# The report on a year of a large cluster, and what open pages cost.
# shellcheck disable=SC2016,SC2154 # quoted scripts are expanded on the hosts; _race sets ms

# 200,000 outages of 16,000 nodes in the last year, for 50 causes whose numbers vary.
_store_outages() {
    on slurm@ctl sqlite3 /var/lib/shealth/shealth.db "
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199999),
        o AS (SELECT i, (unixepoch() - 364 * 86400 + i * 156) * 1000 AS began FROM n),
        e AS (SELECT *, began + 60000 * (1 + i * 31 % 2000) AS ended FROM o)
        INSERT INTO downtime (node, began, ended, returned, kind, reason, made_by)
        SELECT printf('s%05d', i * 7919 % 16000 + 1), began, ended, ended, 2,
            printf('shealth: part %s%s has %d errors (seen %d times)', char(103 + i % 10), char(103 + i / 10 % 5), i % 977, i), 'shealth' FROM e;
        INSERT INTO coverage VALUES ((unixepoch() - 366 * 86400) * 1000, unixepoch() * 1000, 0)"
}

# _time_report OPTION...: sets took to the median of five, in ms, peak to the CLI's MiB, and
# busy to the processor time of one, in the CLI and the aggregator.
_time_report() {
    local ticks
    rm -f "$LAB/run/times"
    ticks=$(_ticks_of aggregator)
    for _ in {1..5}; do
        on ctl time -a -o "$LAB/run/times" -f '%e %M %U %S' shealth report --json "$@" | jq -en 'input.outages >= 200000' >/dev/null
    done
    busy=$(awk -v ticks=$(($(_ticks_of aggregator) - ticks)) '{ s += $3 + $4 } END { printf "%.0f", s * 200 + ticks * 2 }' "$LAB/run/times")
    read -r took peak < <(sort -n "$LAB/run/times" | awk 'NR == 3 { printf "%.0f %.0f\n", $1 * 1000, $2 / 1024 }')
}

_measure_report() {
    local took peak busy by before grown
    on slurm@ctl sqlite3 -header /var/lib/shealth/shealth.db "SELECT node AS NodeName,
        datetime(began / 1000, 'unixepoch') AS TimeStart, datetime(ended / 1000, 'unixepoch') AS TimeEnd,
        'DRAIN' AS State, reason AS Reason FROM downtime" >"$LAB/run/events"
    for by in cause node; do
        _time_report --events "$LAB/run/events" --nodes 16000 --by $by
        figure "200,000 outages by $by: from a file" "$took ms, $peak MiB" "processor $busy ms" '1 s, 64 MiB' "$took <= 1000 && $peak <= 64"
        before=$(_memory_of aggregator VmRSS)
        _time_report --since 1y --by $by
        grown=$(($(_memory_of aggregator VmHWM) - before))
        figure "200,000 outages by $by: from the aggregator" "$took ms, $grown MiB more than its $before" "processor $busy ms" '1 s, 64 MiB' \
            "$took <= 1000 && $grown <= 64"
    done
}

_measure_map() {
    local took
    browser_start
    browse "$LAB_WEB/#/odd"
    for _ in {1..5}; do
        sleep 5 # so that the aggregator has no answer left from the last time
        in_page 'new Promise(done => {
            const began = performance.now(), look = () => document.querySelector(".cells")
                ? setTimeout(() => { done(performance.now() - began); location.hash = "#/odd"; }) : requestAnimationFrame(look);
            location.hash = "#/"; look(); })'
    done >"$LAB/run/maps"
    took=$(_percentile 50 "$LAB/run/maps")
    figure 'the map of 16,000 nodes: asked for, to painted' "$took ms" '' '1 s' "$took <= 1000"
    _webdriver "$LAB_SESSION/url" '{"url": "about:blank"}' >/dev/null
}

# _share_of_core SECONDS
_share_of_core() {
    local before
    before=$(_ticks_of aggregator)
    sleep "$1"
    calculate "($(_ticks_of aggregator) - $before) / $1"
}

# _time_drains FIRST: the median of twenty, from the command to Slurm's having it.
_time_drains() {
    on ctl bash -c 'for i in {10..29}; do sleep 0.37; t=${EPOCHREALTIME/[.,]/}
        shealth drain "s$0$i" -m bench >/dev/null && echo $(((${EPOCHREALTIME/[.,]/} - t) / 1000)); done' "$1" >"$LAB/run/drains"
    _percentile 50 "$LAB/run/drains"
}

# Twenty Chromiums would not fit beside the cluster, so curl asks what they would, as often.
_measure_pages() {
    local asked refused alone with_pages drain_alone drain_with_pages
    alone=$(_share_of_core 60) drain_alone=$(_time_drains 001)
    spawn ctl pages bash -c 'page() { while :; do curl -sSf -o /dev/null -w "%{http_code}\n" "$0/api/{overview,$1}"; sleep "$2"; done; }
        for i in {1..16}; do page "map,log?limit=50" 5 & sleep 0.25; done
        page "why?nodes=s00001&limit=40,jobs?nodes=s00001" 5 & page "log?limit=1000" 5 & page diff 30 & page "report?age=31536000&by=month" 60 &
        wait' "$LAB_WEB"
    with_pages=$(_share_of_core 120) drain_with_pages=$(_time_drains 002)
    read -r asked refused < <(log_of ctl pages | awk '/^[0-9]+$/ { n++; bad += $1 != 200 } END { print n, bad }')
    figure '20 open pages: requests not answered' "$refused of $asked" '' none "$refused == 0"
    figure '20 open pages: processor' "$(calculate "$with_pages - $alone")% of a core more" "no page $alone%" 5% "$with_pages - $alone <= 5"
    figure '20 open pages: shealth drain' "$drain_with_pages ms" "no page $drain_alone ms" 'no later: within 10%' \
        "$drain_with_pages <= 1.1 * $drain_alone"
}

bench_report() {
    swarm_start 16000 --conf WebListen=9480
    _store_outages
    _measure_report
    _measure_map
}

bench_pages() {
    swarm_start 16000 --conf WebListen=9480
    _store_outages
    _measure_pages
}
