# The files that every host's /etc starts with, and the environment of its processes.

LAB_HOOK=/etc/shealth/hook
LAB_JOBCOMP=/etc/shealth/jobcomp
LAB_REST_TOKEN=/etc/shealth/slurm.token
# For a test that counts failures: on a busy machine slurmd may need more than the lab's Timeout.
# shellcheck disable=SC2034 # used by the tests
LAB_PATIENT_SLURMD='Check=slurmd Timeout=10s'

_write_etc() {
    _set_environment
    (
        umask 022
        mkdir -p "$LAB"/etc/{munge,shealth,slurm} && cd "$LAB/etc" &&
            _write_accounts && _write_names && _write_keys && _write_hook &&
            _fstab >fstab && _cgroup_conf >slurm/cgroup.conf && _slurm_conf >slurm/slurm.conf &&
            _shealth_conf >shealth/shealth.conf
    )
}

_set_environment() {
    local reports=log_path=$LAB/sanitizer/report
    # libfaketime loads ahead of ASan, and deadlocks if ASan's allocator reads the clock.
    local faketime=verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1
    LAB_ENVIRONMENT=(
        PATH=/opt/shealth/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 "TERM=${TERM:-dumb}"
        SHEALTH_CONF=/etc/shealth/shealth.conf
        # Beside ASan, GCC's UBSan ignores log_path; its abort makes ASan write the report.
        "ASAN_OPTIONS=$reports:handle_abort=1:$faketime"
        "UBSAN_OPTIONS=$reports:halt_on_error=1:abort_on_error=1:print_stacktrace=1"
        FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1
    )
}

_write_accounts() {
    local account name id
    for account in root:0 "slurm:$LAB_SLURM_UID" "user:$LAB_USER_UID" slurmrestd:5001 \
        user2:5002 nobody:65534; do
        name=${account%:*} id=${account#*:}
        echo "$name:x:$id:$id::/:/bin/bash" >>passwd
        echo "$name:x:$id:" >>group
    done
}

# hosts.all names everyone. It is the controller's /etc/hosts, and the nodes' too without --dns.
_write_names() {
    local host sources=files
    echo "127.0.0.1 localhost" | tee hosts >hosts.all
    for host in "${HOSTS[@]}"; do
        echo "$(address_of "$host") $host" >>hosts.all
    done
    if ((LAB_WITH_DNS)); then
        sources="files dns"
        cp hosts.all hosts.dns
    else
        cp hosts.all hosts
    fi
    printf '%s\n' "passwd: files" "group: files" "hosts: $sources" >nsswitch.conf
    printf '%s\n' "nameserver $(address_of ctl)" "options timeout:1 attempts:1" >resolv.conf
}

_write_keys() {
    head -c 128 /dev/urandom >munge/munge.key && head -c 32 /dev/urandom >slurm/jwt.key &&
        chmod 600 munge/munge.key slurm/jwt.key && chown "$LAB_SLURM_UID" slurm/jwt.key
}

# Slurm gives the hook no environment, and it must work without a PATH.
_write_hook() {
    printf '#!/bin/sh\nexec /usr/bin/env %s /opt/shealth/bin/shealth-hook\n' \
        "${LAB_ENVIRONMENT[*]:3}" >"$LAB$LAB_HOOK" &&
        sed s/shealth-hook/shealth-jobcomp/ "$LAB$LAB_HOOK" >"$LAB$LAB_JOBCOMP" &&
        chmod 755 "$LAB$LAB_HOOK" "$LAB$LAB_JOBCOMP"
}

_write_rest_token() {
    local host=${1:-ctl} token
    token=$(on "$host" scontrol token username=slurm lifespan=86400) &&
        put "$host" "$LAB_REST_TOKEN" 600 <<<"${token#SLURM_JWT=}" &&
        on "$host" chown slurm "$LAB_REST_TOKEN"
}

_fstab() {
    local path
    for path in "${LAB_SHARES[@]}"; do
        echo "files:$path $path fuse.bindfs rw,_netdev 0 0"
    done
}

# Hosts have no cgroups. Older Slurm has no way to say so, but its v1 plugin does not mind.
_cgroup_conf() {
    if [[ $(slurm_version) == 2[123].* ]]; then
        echo CgroupPlugin=cgroup/v1
    else
        echo CgroupPlugin=disabled
    fi
}

_slurm_conf() {
    local hook scheduler=batch_sched_delay=0,sched_interval=1 range="n[1-${#NODES[@]}]"
    local lines=(
        ClusterName=lab SlurmctldHost=ctl SlurmUser=slurm
        StateSaveLocation=/var/spool/slurmctld SlurmctldPidFile=/var/spool/slurmctld/pid
        SlurmdSpoolDir=/var/spool/slurmd SlurmdPidFile=/run/slurmd.pid
        ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none MailProg=/bin/true
        SelectType=select/cons_tres SelectTypeParameters=CR_CPU ReturnToService=1
    )
    for hook in "${LAB_SLURM_HOOKS[@]}"; do
        case $hook in
        HealthCheckProgram) lines+=(HealthCheckInterval=2) ;;
        Prolog)
            scheduler+=,nohold_on_prolog_fail
            # A requeued job waits for its credential to expire: two minutes by default.
            lines+=(AuthInfo=cred_expire=10)
            ;;
        Epilog) ;;
        *) fail "--hook $hook: use HealthCheckProgram, Prolog or Epilog" || return ;;
        esac
        lines+=("$hook=$LAB_HOOK")
    done
    if [[ $LAB_BACKEND == rest ]]; then
        lines+=(AuthAltTypes=auth/jwt AuthAltParameters=jwt_key=/etc/slurm/jwt.key)
    fi
    if ((LAB_WITH_JOBCOMP)); then
        lines+=(JobCompType=jobcomp/script "JobCompLoc=$LAB_JOBCOMP")
    fi
    if ((LAB_WITH_ACCOUNTING)); then
        lines+=(AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=ctl)
    fi
    if _has_backup; then
        lines+=(SlurmctldHost=ctl2 SlurmctldTimeout=12)
        lines=("${lines[@]/#StateSaveLocation=*/StateSaveLocation=$LAB_STATE/slurmctld}")
    fi
    lines+=("SchedulerParameters=$scheduler" "NodeName=$range CPUs=1"
        "PartitionName=main Nodes=ALL Default=YES")
    _override lines LAB_SLURM_LINES
}

_shealth_conf() {
    local lines=(Mode=enforce Interval=1s Timeout=2s Grace=2s ResumeDelay=1s StateDir=/var/lib/shealth)
    if [[ $LAB_BACKEND == rest ]]; then
        lines+=(SlurmRestUrl=http://127.0.0.1:6820 "SlurmRestTokenFile=$LAB_REST_TOKEN")
    fi
    if _has_backup; then
        lines=("${lines[@]/#StateDir=*/StateDir=$LAB_STATE/shealth}")
    fi
    _override lines LAB_SHEALTH_LINES
}

# _override DEFAULTS EXTRA: prints both arrays, less each default whose key starts an extra line.
_override() {
    local -n defaults=$1 extra=$2
    local line given
    printf -v given '\n%s' "${extra[@],,}"
    for line in "${defaults[@]}"; do
        local key=${line%%=*}
        [[ $given == *$'\n'"${key,,}="* ]] || echo "$line"
    done
    printf '%s\n' "${extra[@]}"
}
