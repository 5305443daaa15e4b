# slurmdbd and its MariaDB, on the controller: `cluster_start --accounting`.

# With no grant tables, an empty directory will do as a new database.
# shellcheck disable=SC2034 # daemons.bash uses it
LAB_MARIADB_OPTIONS=(
    --no-defaults --datadir=/var/lib/accounting --socket=/var/lib/accounting/socket
    --bind-address=127.0.0.1 --skip-grant-tables --skip-name-resolve --innodb-use-native-aio=0
    --innodb-buffer-pool-size=32M --innodb-log-file-size=8M --innodb-lock-wait-timeout=900
)

sacct() { on ctl sacct "$@"; }
sacctmgr() { on ctl sacctmgr --immediate "$@"; }

_start_accounting() {
    on ctl install -d -o slurm -g slurm /var/lib/accounting &&
        printf '%s\n' DbdHost=ctl SlurmUser=slurm PidFile=/var/lib/accounting/slurmdbd.pid \
            StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StorageUser=slurm |
        put ctl /etc/slurm/slurmdbd.conf 600 && on ctl chown slurm /etc/slurm/slurmdbd.conf &&
        start ctl mariadbd && start ctl slurmdbd
}
