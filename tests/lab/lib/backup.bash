# A second slurmctld, on ctl2, for `cluster_start --backup`.
#
# Both controllers mount $LAB_STATE, which holds StateSaveLocation and StateDir. Each has its own
# cache of it and its own locks, as on a file server that is mounted with local locks.

LAB_STATE=/state

_has_backup() { ((${#CONTROLLERS[@]} > 1)); }

_start_one_of_two() {
    mount_share "$1" $LAB_STATE &&
        install -d -o "$LAB_SLURM_UID" -g "$LAB_SLURM_UID" "$LAB/exports$LAB_STATE"/{slurmctld,shealth} &&
        start "$1" munged && start "$1" slurmctld || return
    if [[ $LAB_BACKEND == rest ]]; then
        _write_rest_token "$1" && start "$1" slurmrestd || return
    fi
    ((!LAB_WITH_AGGREGATOR)) || start "$1" aggregator
}

# slurm_is_on HOST: by the heartbeat file, since `scontrol ping` calls a standby UP too.
slurm_is_on() {
    local index
    index=$(od -An -j15 -N1 -tu1 "$LAB/exports$LAB_STATE/slurmctld/heartbeat") &&
        [[ ${CONTROLLERS[index]} == "$1" ]]
}

# isolate HOST: it loses the network, and with it the file server.
isolate() { cut_off "$1" && hang_mount "$1" $LAB_STATE; }
end_isolation() { reconnect "$1" && repair_mount "$1" $LAB_STATE; }
