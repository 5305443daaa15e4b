#!/usr/bin/env bats
# What the page's listener allows. browser.bats has the page itself.

bats_require_minimum_version 1.5.0
load lib/lab

# http_status PATH [CURL_OPTION...]
http_status() {
    on ctl curl -sS -o /dev/null -w '%{http_code}' "${@:2}" "$LAB_WEB/$1"
}

# api REQUEST FILTER
api() {
    on ctl curl -sSf "$LAB_WEB/api/$1" | jq -c "$2"
}

@test "the page is on loopback, changes nothing, answers only to its own names, and keeps PrivateData" {
    cluster_start --nodes 3 --conf WebListen=9480 --conf WebHosts=wall.example
    scontrol update NodeName='n[1-2]' State=DRAIN Reason=fan
    wait_until 20 prints '"n?1-2? fan"' api overview '.groups[] | "\(.nodes) \(.out.cause)"'
    wait_until 20 prints '{"out":"n?1-2?","ok":"n3"}' api map '.groups[].states'
    prints '?1,true?' api 'log?limit=1' '[(.events | length), .truncated]'

    prints '*127.0.0.1:9480*' on ctl ss -Hltn 'sport = 9480'
    prints "*Content-Security-Policy: default-src 'none'*" on ctl curl -sSI "$LAB_WEB/"
    prints 200 http_status behind/a/proxy/api/report -H 'Host: Wall.example:443'
    prints 200 http_status '' -H 'Host: [::1]:9480'
    prints 403 http_status api/overview -H 'Host: ctl.elsewhere.example'
    prints 404 http_status 'api/resume?nodes=n1'
    prints 403 http_status api/overview -H 'Sec-Fetch-Site: cross-site'
    prints 200 http_status api/overview -H 'Sec-Fetch-Site: same-origin'
    prints 200 http_status '' -H 'Sec-Fetch-Site: cross-site' # a link in a ticket
    prints 405 http_status api/overview -X POST
    prints 400 http_status 'api/log?since=soon'
    prints 400 http_status 'api/why?nodes=%ff'
    prints 200 http_status api/overview -X GET -d body
    # A file, a new answer and one that was kept all leave the connection open.
    prints 1000 on ctl curl -sSf -o /dev/null -w '%{num_connects}' "$LAB_WEB/{main.js,api/map,api/map,style.css}"

    prints 200 http_status 'api/jobs?nodes=n1'
    prints true api 'why?nodes=n1' 'any(.events[]; .event == "out")'
    echo PrivateData=jobs,events | on ctl tee -a /etc/slurm/slurm.conf
    wait_until 20 prints 403 http_status api/report
    prints 403 http_status api/log
    prints 403 http_status 'api/jobs?nodes=n1'
    wait_until 5 prints false api 'why?nodes=n1' 'any(.events[]; .event == "out")'
    on ctl sed -i s/=jobs,events/=nodes/ /etc/slurm/slurm.conf
    wait_until 20 prints 403 http_status api/overview
}
