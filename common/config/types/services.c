/* What a node needs in order to be part of the cluster: Slurm's daemons, names and accounts. */
#include "common/config/types.h"

static void slurmd_defaults(const struct setup *setup, struct checks *checks)
{
    (void)setup;
    checks_add(checks, &check_slurmd, NULL);
}

const struct check_type check_slurmd = {
    .name = "slurmd",
    .help = "slurmd is running, not frozen, and answers",
    .defaults = slurmd_defaults,
};

static void port_defaults(const struct setup *setup, struct checks *checks)
{
    (void)setup;
    checks_add(checks, &check_port, NULL);
}

const struct check_type check_port = {
    .name = "port",
    .help = "slurmd's port accepts on the node's address",
    .defaults = port_defaults,
};

static void munge_defaults(const struct setup *setup, struct checks *checks)
{
    if (slurm_conf_uses_munge(&setup->slurm))
        checks_add(checks, &check_munge, NULL);
}

const struct check_type check_munge = {
    .name = "munge",
    .help = "munged encodes and decodes on Slurm's socket",
    .defaults = munge_defaults,
};

static const struct key launch_keys[] = {
    {"MaxProlog", KIND_DURATION, "how long a Prolog or an Epilog may run", "3min"},
    {"OnSlowProlog", KIND_CHOICE, "one has run for longer", "warn", "drain,warn,off"},
    {"OnOutdated", KIND_CHOICE, "slurmd is older than its package or the node list", "warn",
     "drain,warn,off"},
    {"OnMemlock", KIND_CHOICE, "jobs may lock too little memory for RDMA", "warn",
     "drain,warn,off"},
    {0},
};

static void launch_defaults(const struct setup *setup, struct checks *checks)
{
    if (setup->slurm.path)
        checks_add(checks, &check_launch, NULL);
}

const struct check_type check_launch = {
    .name = "launch",
    .help = "what every job needs to start: slurmstepd, plugins, Prolog, TaskProlog and BasePath",
    .keys = launch_keys,
    .defaults = launch_defaults,
};

static void controller_defaults(const struct setup *setup, struct checks *checks)
{
    if (setup->slurm.controllers.count)
        checks_add(checks, &check_controller, NULL);
}

const struct check_type check_controller = {
    .name = "controller",
    .help = "this node can reach slurmctld's port; it only warns",
    .scope = SCOPE_SHARED,
    .defaults = controller_defaults,
};

static void dns_defaults(const struct setup *setup, struct checks *checks)
{
    (void)setup;
    checks_add(checks, &check_dns, NULL);
}

const struct check_type check_dns = {
    .name = "dns",
    .help = "this node, the controllers and a rotating sample of peers resolve",
    .scope = SCOPE_SHARED,
    .defaults = dns_defaults,
};

static const struct key user_keys[] = {
    {"User", KIND_TEXT, "an account that is not in /etc/passwd", .required = true},
    {"Uid", KIND_COUNT, "the uid that it must have"},
    {0},
};

const struct check_type check_user = {
    .name = "user",
    .help = "an account from the directory resolves in time",
    .keys = user_keys,
    .target = "User",
    .scope = SCOPE_SHARED,
};

static void config_defaults(const struct setup *setup, struct checks *checks)
{
    (void)setup;
    checks_add(checks, &check_config, NULL);
}

const struct check_type check_config = {
    .name = "config",
    .help = "shealth.conf and slurm.conf can be read; the agent reloads them when they change",
    .defaults = config_defaults,
};
