#include "aggregator/control/site_files.h"

#include <stdlib.h>
#include <sys/param.h>

#include "aggregator/core/node_table.h"
#include "common/background.h"
#include "common/log.h"
#include "common/text.h"
#include "common/units.h"

#define LOOK_PERIOD (2 * SECOND)

static struct context *context;
static struct site *site;
static void (*on_change)(const struct site *before);
static bool reload_wanted;
static struct setup *followed; /* a standby's, once the files have changed */

/* The thread's, while it is under way. */
static struct look {
    int64_t began_at;
    bool under_way, reloads, config_changed;
    struct site *new_site;
    struct err refusal;
} look;

static void use(struct site *new_site)
{
    context->site = site = new_site;
    context->setup = site->setup;
    node_table_configure(context->fleet, site->setup, &site->topology);
    jobs_configure(context->fleet, site->setup, clock_steady());
    if (config_number(&site->setup->config, "KeepHistory") < DAY)
        context_notice(context, "keep-history", HEALTH_WARN, "KeepHistory is under a day",
                       "only %s of history is kept; a number with no unit means seconds",
                       units_duration(config_number(&site->setup->config, "KeepHistory")).text);
    else
        context_notice(context, "keep-history", HEALTH_OK, "KeepHistory is a day or more", "%s",
                       "");
    log_info("version " VERSION ", %zu nodes in slurm.conf, Mode=%s", site->setup->slurm.node_count,
             context->fleet->settings.enforce ? "enforce"
             : context->fleet->enforced_for.count
                 ? "observe, but enforce where a line says so"
                 : "observe: nothing is changed in Slurm until Mode=enforce is set");
}

static const char *objection_to(const struct setup *setup, const struct setup *in_use)
{
    static const char *const fixed[] = {"Port", "StateDir", "MetricsListen", "WebListen"};
    if (setup->config.problems.count)
        return setup->config.problems.items[0];
    if (!setup->slurm.path)
        return setup->slurm_error.text;
    for (size_t i = 0; i < LENGTH(fixed); i++)
        if (!text_is(config_text(&setup->config, fixed[i]), config_text(&in_use->config, fixed[i])))
            return "Port, StateDir, MetricsListen and WebListen change only with a restart";
    return NULL;
}

static void read_all_files(void)
{
    struct setup *setup = setup_read(site->setup->config.found ? site->setup->config.path : NULL);
    const char *objection = objection_to(setup, site->setup);
    if (objection) {
        err_set(&look.refusal, "%s", objection);
        setup_free(setup);
    } else {
        look.new_site = site_read(setup, &setup->config);
    }
}

static void read_slurm_conf(void)
{
    struct setup *setup = xcalloc(1, sizeof *setup);
    if (slurm_conf_read(&setup->slurm, site->setup->slurm.path, &look.refusal) < 0) {
        setup_free(setup);
        return;
    }
    setup->munge_socket = slurm_conf_munge_socket(&setup->slurm);
    look.new_site = site_read(setup, &site->setup->config);
}

static void look_on_thread(void *unused)
{
    (void)unused;
    if (look.reloads)
        read_all_files();
    else if (kv_changed(&site->setup->slurm.file))
        read_slurm_conf();
    look.config_changed = config_changed(
        look.reloads && look.new_site ? &look.new_site->setup->config : &site->setup->config);
}

static void note_outcome(void)
{
    context_notice(context, "config-files", HEALTH_OK, "the configuration can be read again", "%s",
                   "");
    if (look.config_changed)
        context_notice(context, "config-age", HEALTH_WARN,
                       "the aggregator runs with an older shealth.conf than is on disk",
                       "systemctl reload shealth-aggregator");
    else
        context_notice(context, "config-age", HEALTH_OK, "shealth.conf is as it was read", "%s",
                       "");
    if (look.reloads && look.new_site)
        context_notice(context, "config", HEALTH_OK, "settings reloaded", "%s", "");
    if (look.new_site)
        context_notice(context, "slurm.conf", HEALTH_OK, "slurm.conf is read", "%s", "");
    else if (look.reloads)
        context_notice(context, "config", HEALTH_WARN, "reload refused; the old settings stay",
                       "%s", look.refusal.text);
    else if (*look.refusal.text)
        context_notice(context, "slurm.conf", HEALTH_WARN,
                       "slurm.conf cannot be read; the old one stays", "%s", look.refusal.text);
}

static void on_looked(void *unused)
{
    (void)unused;
    look.under_way = false;
    note_outcome();
    if (!look.new_site)
        return;
    struct site *before = site;
    if (!look.reloads) {
        look.new_site->setup->config = before->setup->config;
        before->setup->config = (struct config){0};
    }
    use(look.new_site);
    on_change(before);
    site_free(before);
}

void site_files_tick(int64_t now)
{
    int64_t waited = now - MAX(look.began_at, context->fleet->listening_since);
    if (look.under_way && waited >= context->fleet->settings.timeout)
        context_notice(context, "config-files", HEALTH_WARN,
                       "the configuration cannot be read; the old settings stay",
                       "no answer for %s: is %s on a hung mount, or the user directory down?",
                       units_duration(waited).text, site->setup->slurm.path);
    if (look.under_way || (!reload_wanted && now - look.began_at < LOOK_PERIOD))
        return;
    look = (struct look){now, true, reload_wanted};
    reload_wanted = false;
    background_run(context->loop, look_on_thread, on_looked, NULL);
}

void site_files_reload(void)
{
    reload_wanted = true;
    site_files_tick(clock_steady());
}

int site_files_follow(const struct setup *first, struct err *err)
{
    const struct setup *known = followed ?: first;
    if (known->config.problems.count || !known->slurm.path || config_changed(&known->config) ||
        kv_changed(&known->slurm.file)) {
        setup_free(followed);
        followed = setup_read(first->config.found ? first->config.path : NULL);
    }
    const char *objection = followed ? objection_to(followed, first) : NULL;
    return objection ? err_set(err, "%s", objection) : 0;
}

void site_files_start(struct context *shared, struct setup *setup,
                      void (*changed)(const struct site *before))
{
    context = shared;
    on_change = changed;
    if (followed) {
        setup_free(setup);
        setup = followed;
        followed = NULL;
    }
    use(site_read(setup, &setup->config));
}

void site_files_free(void)
{
    site_free(site);
    setup_free(followed);
}
