#include "aggregator/control/site.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "common/log.h"

static void add_admin(struct site *site, const char *name)
{
    const struct passwd *user = getpwnam(name);
    if (!user && *name && !name[strspn(name, "0123456789")])
        user = getpwuid((uid_t)strtoul(name, NULL, 10));
    if (user)
        vec_push(&site->admins, (struct admin){user->pw_uid, xstrdup(user->pw_name)});
    else
        log_warning("there is no user '%.64s', who would be allowed to make changes", name);
}

struct site *site_read(struct setup *setup, const struct config *config)
{
    const struct slurm_conf *slurm = &setup->slurm;
    struct site *site = xcalloc(1, sizeof *site);
    *site = (struct site){
        .setup = setup,
        .reference = {slurm_conf_digest(slurm), slurm_conf_uid(slurm, "SlurmUser"),
                      config_digest(config), config->checks.count > 0},
        .slurmd_uid = slurm_conf_uid(slurm, "SlurmdUser"),
    };
    AUTO_STRINGS struct strings names = {0};
    strings_add(&names, "root");
    strings_add(&names, slurm_conf_get(slurm, "SlurmUser", "root"));
    strings_split(&names, config_text(config, "AdminUsers") ?: "", ", ");
    vec_each (name, &names)
        add_admin(site, *name);
    struct err err;
    if (topology_read(&site->topology, slurm, &err) < 0)
        log_warning("%s; nodes are not grouped by switch", err.text);
    return site;
}

void site_free(struct site *site)
{
    if (!site)
        return;
    vec_each (admin, &site->admins)
        free(admin->name);
    free(site->admins.items);
    topology_free(&site->topology);
    setup_free(site->setup);
    free(site);
}

const char *site_admin(const struct site *site, uid_t uid)
{
    vec_each (admin, &site->admins)
        if (admin->uid == uid)
            return admin->name;
    return NULL;
}
