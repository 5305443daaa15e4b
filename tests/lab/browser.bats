#!/usr/bin/env bats
# The page, in a real Chromium. With SCREENSHOTS=DIRECTORY it keeps a picture of each view.
# bats file_tags=slow

bats_require_minimum_version 1.5.0
load lib/lab

@test "the page follows a cluster into trouble, keeps text as text, and says when the aggregator is gone" {
    local markup='<img src=x onerror=document.title=1>'
    cluster_start --nodes 4 --share /data --conf WebListen=9480 --conf ResumeDelay=never
    browser_start
    every_view_works healthy n1 'n[1-4]'

    browse "$LAB_WEB/"
    page_shows 'All 4 nodes are healthy' h1
    fill n2 /tmp
    scontrol update NodeName=n4 State=DRAIN Reason="$markup"
    wait_until 30 page_shows '2 nodes are out of service' h1
    page_shows '/tmp full' .stack
    wait_until 30 prints 1 on ctl sh -c 'ss -Htn state established sport = 9480 | wc -l'
    page_shows "$markup" .stack
    prints 0 in_page 'document.querySelectorAll("main img").length'

    # The command that it offers does what is needed.
    unfill n2 /tmp
    wait_until 30 page_shows 'shealth resume n2' .stack
    click '.command button'
    prints 'shealth resume n2' clipboard
    shealth resume n2

    press '/n4\n'
    wait_until 20 page_shows "Reason?$markup" main
    prints '#/node?name=n4' in_page location.hash
    press '\t\n'
    wait_until 20 page_shows History h1
    press '/nosuch\n'
    wait_until 20 page_shows 'Slurm has no node named nosuch'
    browser_errors >/dev/null # the refusal

    lose_mount n1 /data && lose_mount n2 /data && lose_mount n3 /data
    browse "$LAB_WEB/"
    wait_until 40 page_shows 'shealth drain --incident 1 -m' .stack
    every_view_works trouble n2 'n[1-4]'

    browse "$LAB_WEB/"
    freeze ctl aggregator
    wait_until 30 page_shows 'The aggregator does not answer'
    [[ -z ${SCREENSHOTS:-} ]] || screenshot "$SCREENSHOTS/gone.png"
    thaw ctl aggregator
    wait_until 30 page_shows Live header
}

@test "the red bar says that Slurm has never been read" {
    cluster_start --nodes 1 --conf WebListen=9480
    stop ctl aggregator
    stop ctl slurmctld
    start ctl aggregator
    browser_start
    browse "$LAB_WEB/"
    wait_until 30 page_shows 'Slurm has not been read yet' '#stale'
}

@test "a node's page has its jobs and whose files fill its disk, unless PrivateData hides them" {
    cluster_start --nodes 2 --jobcomp --conf WebListen=9480
    run_as user n1 2 true
    wait_until 20 knows_jobs 2
    srun -w n2 -J '<i>train</i>' false || true
    submit_job 'cat /dev/zero >/tmp/big; sleep 600' -w n2
    browser_start
    browse "$LAB_WEB/#/node?name=n2"
    wait_until 40 page_shows 'began to fail*Jobs*user*Files*user*1 of 1 job failed here, and 0 of 2 jobs*<i>train</i>*FAILED' main
    [[ -z ${SCREENSHOTS:-} ]] || screenshot "$SCREENSHOTS/jobs.png"

    echo PrivateData=jobs,events | on ctl tee -a /etc/slurm/slurm.conf
    wait_until 30 not page_shows user main
    page_shows '/tmp full' main
    wait_until 20 has_action n2 drained
    browse "$LAB_WEB/"
    page_shows '1 node is out of service' h1
    browse "$LAB_WEB/#/history"
    page_shows 'PrivateData in slurm.conf hides events' main
}

@test "the page names the standby, says what is only observed, and on the standby says where to look" {
    cluster_start --nodes 2 --backup --conf WebListen=0.0.0.0:9480 --conf Mode=observe
    browser_start
    browse "$LAB_WEB/"
    wait_until 30 page_shows 'active on ctl · standby ready on ctl2*Observing only' main
    _webdriver "$LAB_SESSION/url" '{"url": "http://ctl2:9480/"}'
    wait_until 30 page_shows 'The aggregator gives no data*standing by for ctl'
}

@test "behind the manual's nginx, the page shows an odd node and its ticket" {
    cluster_start --nodes 6 --conf WebListen=9480 \
        --conf 'Check=command Name=gemm Run="/bin/grep -s . /tmp/gemm" Better=higher Grace=1h'
    local node
    for node in n{1..6}; do
        put "$node" /tmp/gemm <<<"ok | gflops:0=100${node#n} gflops:1=$([[ $node == n5 ]] && echo 812 || echo 998)"
    done
    put n3 /etc/os-release <<<'PRETTY_NAME="<b>Older</b> Linux"'
    shealth recheck 'n[1-6]'
    wait_until 30 prints '*gflops:1 is 812; the usual of 6*' shealth report n5

    echo "admin:$(openssl passwd -apr1 secret)" | put ctl /tmp/htpasswd
    put ctl /tmp/nginx.conf <<END
user root root; daemon off; master_process off; pid /tmp/nginx.pid; events {}
http {
    access_log off; $(printf '%s_temp_path /tmp; ' client_body proxy fastcgi uwsgi scgi)
    server { listen 127.0.0.1:8080; $(sed -n 's|/etc/nginx/shealth.|/tmp/|; /^location/,/^}/p' "$LAB_CHECKOUT/docs/web.md") }
}
END
    spawn ctl nginx /usr/sbin/nginx -e stderr -c /tmp/nginx.conf
    wait_until 20 prints 401 on ctl curl -s -o /dev/null -w '%{http_code}' http://localhost:8080/shealth/api/map
    browser_start
    browse 'http://admin:secret@localhost:8080/shealth/#/odd'
    wait_until 40 page_shows 'n5*gflops:1*812*n3*<b>Older</b> Linux'
    browse 'http://admin:secret@localhost:8080/shealth/#/report?nodes=n5'
    page_shows 'kernel*gflops:1*odd*812*998' main

    # A year, in which each node was out for a day in every twelve.
    on slurm@ctl sqlite3 -cmd '.timeout 5000' /var/lib/shealth/shealth.db "
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 179),
        o AS (SELECT i, (unixepoch() - (364 - 2 * i) * 86400) * 1000 AS began FROM n)
        INSERT INTO downtime (node, began, ended, returned, kind, reason, made_by)
        SELECT 'n' || (i % 6 + 1), began, began + 86400000, began + 86400000, 2, iif(i % 5, 'fan ' || i || ' stopped', 'cable'), 'root' FROM o;
        INSERT INTO coverage VALUES ((unixepoch() - 366 * 86400) * 1000, unixepoch() * 1000, 0)"
    browse "$LAB_WEB/#/report?since=1y"
    page_shows '91.78%*4,320*180*by month*fan # stopped*3,456*cable*864' main
    [[ -z ${SCREENSHOTS:-} ]] || screenshot "$SCREENSHOTS/year.png"
    click '.column:nth-child(3)'
    wait_until 20 page_shows 'Node-hours lost, by day'
    every_view_works odd n5 'n[1-6]'
}
