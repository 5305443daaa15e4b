#!/usr/bin/env bats
# What is particular to slurmrestd. LAB_BACKEND=rest runs every other test through it too.

load lib/lab

trouble() { status_says '.notices[] | select(.name == "slurmctld" or .name == "updates").detail'; }

put_token() {
    scontrol token "username=$1" | put ctl "$LAB_REST_TOKEN"
}

drains_and_resumes() {
    each n1 n2 -- fill /tmp
    wait_until 30 prints 'n1 n2' drained_nodes
    each n1 n2 -- unfill /tmp
    wait_until 30 prints '' drained_nodes
}

# bats test_tags=core
@test "rest: tokens, TLS and a Unix socket work; 22.05 is refused at the start" {
    # shellcheck disable=SC2034 # read by the lab
    LAB_BACKEND=rest
    cluster_start --nodes 2
    if [[ $(slurm_version) == 22.05* ]]; then
        wait_until 20 has_logged ctl aggregator 'slurmrestd 22.05.* cannot update nodes; remove SlurmRestUrl'
        prints '*cannot update nodes*' shealth status
        return
    fi
    wait_until 20 has_logged ctl aggregator "slurmrestd $(slurm_version), API $(rest_versions | tail -1)"
    put ctl "$LAB_REST_TOKEN" <<<not.a.token
    wait_until 20 prints '*the token is refused*' trouble
    put_token slurm
    drains_and_resumes
    scontrol update NodeName=n2 State=FUTURE
    restart ctl aggregator
    wait_until 30 prints '*FUTURE*' shealth why n2 --json
    scontrol update NodeName=n2 State=RESUME
    wait_until 30 in_service n2

    on ctl openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=ctl \
        -addext subjectAltName=DNS:ctl -keyout /tmp/key.pem -out /tmp/cert.pem
    spawn ctl tls socat OPENSSL-LISTEN:6821,fork,verify=0,cert=/tmp/cert.pem,key=/tmp/key.pem TCP:127.0.0.1:6820
    reload_with SlurmRestUrl=https://ctl:6821/
    wait_until 20 prints '*certificate*' trouble
    reload_with CaFile=/tmp/cert.pem
    drains_and_resumes

    local oldest
    oldest=$(rest_versions | head -1)
    stop ctl slurmrestd
    spawn slurmrestd@ctl local env SLURM_JWT=daemon SLURMRESTD_SECURITY=disable_unshare_sysv,disable_unshare_files \
        sh -c "umask 0; exec slurmrestd -a rest_auth/jwt -s slurmctld -d $oldest unix:/tmp/rest.socket"
    reload_with SlurmRestUrl=unix:/tmp/rest.socket
    wait_until 30 has_logged ctl aggregator "API $oldest"
    drains_and_resumes
}
