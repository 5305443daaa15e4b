#include "aggregator/aggregator.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/actuator.h"
#include "aggregator/child.h"
#include "aggregator/gate.h"
#include "aggregator/http.h"
#include "aggregator/knock.h"
#include "aggregator/metrics.h"
#include "aggregator/notify.h"
#include "aggregator/orders.h"
#include "aggregator/policy.h"
#include "aggregator/roster.h"
#include "aggregator/server.h"
#include "aggregator/slurm.h"
#include "aggregator/watch.h"
#include "common/log.h"
#include "common/text.h"

#define STALL (2 * SECOND)
#define CLOCK_STEP (5 * SECOND)
#define PRUNE_PERIOD MINUTE
#define CONF_PERIOD (2 * SECOND)
#define DEFAULT_HOOK_INTERVAL (5 * MINUTE)
/* A rest after each review keeps reviews to a small share of the time, even when each is shorter
 * than the clock can tell. */
enum { REVIEW_SHARE = 4, NODES_A_MILLISECOND = 1000 };

struct aggregator aggregator;
static struct fleet *const fleet = &aggregator.fleet;

static struct {
    uv_timer_t tick, wake;
    int64_t ticked_at, pruned_at, looked_at, rested_at, clock_offset;
    struct log_ration ration;
} wheel;

void aggregator_notice(const char *name, enum health status, const char *summary,
                       const char *detail_format, ...)
{
    char detail[DETAIL_SIZE];
    va_list args;
    va_start(args, detail_format);
    vsnprintf(detail, sizeof detail, detail_format, args);
    va_end(args);
    struct result result = {0};
    result_set(&result, status, summary, "%s", detail);
    fleet_notice(fleet, name, &result, clock_steady());
}

const char *aggregator_admin(uid_t uid)
{
    vec_each (admin, &aggregator.admins)
        if (admin->uid == uid)
            return admin->name;
    return NULL;
}

int aggregator_save(struct err *err)
{
    if (journal_save(aggregator.journal, fleet, err) < 0) {
        aggregator_notice("journal", HEALTH_FAIL,
                          "the journal cannot be written, so nothing is changed", "%s", err->text);
        return -1;
    }
    aggregator_notice("journal", HEALTH_OK, "the journal is written", "%s", "");
    if (fleet->events_lost)
        fleet_record(fleet,
                     (struct event){clock_steady(), "controller", "warn", .check = "journal"},
                     "%zu lines of history were lost", fleet->events_lost);
    fleet->events_lost = 0;
    return 0;
}

void aggregator_review(void)
{
    int64_t began = clock_steady();
    policy_review(fleet, began);
    vec_each (question, &fleet->questions) {
        if (question->topic && question->topic->origin == ORIGIN_KNOCK)
            knock_now(question->node);
        else
            peer_ask(question->node, question->topic, false, began);
    }
    wheel.rested_at = began + REVIEW_SHARE * (clock_steady() - began) +
                      (int64_t)(fleet->nodes.count / NODES_A_MILLISECOND);
}

static void turn(uv_timer_t *timer)
{
    uv_timer_stop(timer);
    aggregator_review();
    gate_review();
    orders_review();
    actuator_step();
}

void aggregator_wake(void)
{
    if (!aggregator.stopping && !uv_is_active((uv_handle_t *)&wheel.wake))
        daemon_after(&wheel.wake, wheel.rested_at - clock_steady(), turn);
}

/* Actions and cluster-wide events are always logged. What nodes can cause is rationed, since the
 * history has it all. */
static void log_event(const struct event *event)
{
    if (text_is(event->kind, "join") ||
        (event->node && text_list_has("check,contact,boot,hold", event->kind) &&
         !log_ration_allows(&wheel.ration, event->at)))
        return;
    bool observed = text_after(event->kind, "would-");
    log_info("%s%s%s%s%s%s%s: %s%s", event->node ?: "", event->node ? " " : "", event->kind,
             event->status ? " " : "", event->status ?: "", event->by ? " by " : "",
             event->by ?: "", event->text,
             observed ? "; Mode=enforce in shealth.conf would do it" : "");
}

static void on_event(const struct fleet *unused, const struct event *event)
{
    (void)unused;
    log_event(event);
    metrics_count(event);
    webhook_note(event);
}

static void add_admin(const char *name)
{
    const struct passwd *user = getpwnam(name);
    if (!user && *name && !name[strspn(name, "0123456789")])
        user = getpwuid((uid_t)strtoul(name, NULL, 10));
    if (user)
        vec_push(&aggregator.admins, (struct admin){user->pw_uid, xstrdup(user->pw_name)});
    else
        log_warning("there is no user '%.64s', who would be allowed to make changes", name);
}

static void forget_admins(void)
{
    vec_each (admin, &aggregator.admins)
        free(admin->name);
    aggregator.admins.count = 0;
}

static void use(struct setup *setup)
{
    const struct config *config = &setup->config;
    const struct slurm_conf *slurm = &setup->slurm;
    setup_free(aggregator.setup);
    aggregator.setup = setup;
    aggregator.slurm = config_text(config, "SlurmRestUrl") ? &slurm_rest : &slurm_scontrol;
    fleet->settings = (struct settings){
        .enforce = config_number(config, "Mode"),
        .drain_cloud = config_number(config, "DrainCloudNodes"),
        .drain_in_incident = config_number(config, "OnIncident"),
        .returns_to_service = slurm_conf_number(slurm, "ReturnToService", 0) != 0,
        .interval = config_number(config, "Interval"),
        .hook_interval =
            MIN(slurm_conf_number(slurm, "HealthCheckInterval", 0), DAY / SECOND) * SECOND
                ?: DEFAULT_HOOK_INTERVAL,
        .timeout = config_number(config, "Timeout"),
        .grace = config_number(config, "Grace"),
        .resume_delay = MIN(config_number(config, "ResumeDelay"), FOREVER),
    };
    aggregator.reference =
        (struct reference){slurm_conf_digest(slurm), slurm_conf_uid(slurm, "SlurmUser")};
    aggregator.slurmd_uid = slurm_conf_uid(slurm, "SlurmdUser");
    AUTO_STRINGS struct strings names = {0};
    strings_add(&names, "root");
    strings_add(&names, slurm_conf_get(slurm, "SlurmUser", "root"));
    strings_split(&names, config_text(config, "AdminUsers") ?: "", ", ");
    forget_admins();
    vec_each (name, &names)
        add_admin(*name);
    roster_configure();
    log_info("version " VERSION ", %zu nodes in slurm.conf, Mode=%s", slurm->node_count,
             fleet->settings.enforce
                 ? "enforce"
                 : "observe: nothing is changed in Slurm until Mode=enforce is set");
}

static const char *objection_to(const struct setup *setup)
{
    static const char *const fixed[] = {"Port", "StateDir", "MetricsListen"};
    if (setup->config.problems.count)
        return setup->config.problems.items[0];
    if (!setup->slurm.path)
        return setup->slurm_error.text;
    for (size_t i = 0; i < LENGTH(fixed); i++)
        if (!text_is(config_text(&setup->config, fixed[i]),
                     config_text(&aggregator.setup->config, fixed[i])))
            return "Port, StateDir and MetricsListen change only with a restart";
    return NULL;
}

/* Their identities come with their proofs, and are compared with ours again. */
static void ask_all_to_prove(void)
{
    int64_t now = clock_steady();
    vec_each (node, &fleet->nodes) {
        const struct finding *key = node_finding_named(*node, CHECK_KEY);
        if (key)
            peer_ask(*node, key->topic, false, now);
    }
}

static void adopt(struct setup *setup)
{
    uint64_t digest = aggregator.reference.slurm_conf_digest;
    use(setup);
    if (digest != aggregator.reference.slurm_conf_digest)
        ask_all_to_prove();
    aggregator_wake();
}

void aggregator_reload(const char *config_path)
{
    struct setup *setup = setup_read(config_path);
    const char *objection = objection_to(setup);
    if (objection) {
        aggregator_notice("config", HEALTH_WARN, "reload refused; the old settings stay", "%s",
                          objection);
        setup_free(setup);
        return;
    }
    aggregator_notice("config", HEALTH_OK, "settings reloaded", "%s", "");
    adopt(setup);
}

/* slurm.conf is followed as it changes; shealth.conf waits for SIGHUP. */
static void follow_slurm_conf(void)
{
    struct setup *old = aggregator.setup;
    if (!kv_changed(&old->slurm.file))
        return;
    struct setup *setup = xcalloc(1, sizeof *setup);
    if (slurm_conf_read(&setup->slurm, old->slurm.path, &setup->slurm_error) < 0) {
        aggregator_notice("slurm.conf", HEALTH_WARN, "slurm.conf cannot be read; the old one stays",
                          "%s", setup->slurm_error.text);
        setup_free(setup);
        return;
    }
    aggregator_notice("slurm.conf", HEALTH_OK, "slurm.conf is read", "%s", "");
    setup->munge_socket = slurm_conf_munge_socket(&setup->slurm);
    setup->config = old->config;
    old->config = (struct config){0};
    adopt(setup);
}

static void notice_jumps(int64_t now)
{
    /* After we stood still, the silence was our own. */
    if (now - wheel.ticked_at > TICK + STALL) {
        fleet->listening_since = now;
        fleet->warm = false;
    }
    wheel.ticked_at = now;
    if (imaxabs(clock_wall() - now - wheel.clock_offset) >= CLOCK_STEP) {
        wheel.clock_offset = clock_wall() - now;
        ask_all_to_prove();
    }
}

static void keep_journal(int64_t now)
{
    struct err err;
    if (aggregator_save(&err) < 0 || now - wheel.pruned_at < PRUNE_PERIOD)
        return;
    wheel.pruned_at = now;
    /* By the earlier of the two clocks, so that a step into the future deletes nothing. */
    int64_t before =
        MIN(now, clock_wall()) - config_number(&aggregator.setup->config, "KeepHistory");
    if (journal_prune(aggregator.journal, before, &err) < 0)
        log_warning("cannot delete old history: %s", err.text);
}

static void tick(uv_timer_t *timer)
{
    int64_t now = clock_steady();
    notice_jumps(now);
    if (now - wheel.looked_at >= CONF_PERIOD) {
        wheel.looked_at = now;
        follow_slurm_conf();
    }
    vec_each (node, &fleet->nodes) {
        evidence_age(fleet, *node, now);
        peer_drop_if_silent(*node);
    }
    server_tick(now);
    roster_tick(now);
    knock_tick(now);
    watch_tick(now);
    turn(&wheel.wake);
    alerts_tick(now);
    webhook_tick(now);
    keep_journal(now);
    daemon_after(timer, TICK, tick);
}

int aggregator_start(struct setup *setup, struct err *err)
{
    uv_loop_t *loop = &aggregator.daemon.loop;
    daemon_timer(loop, &wheel.tick, NULL);
    daemon_timer(loop, &wheel.wake, NULL);
    aggregator.journal = journal_open(config_text(&setup->config, "StateDir"), fleet, err);
    if (!aggregator.journal) {
        setup_free(setup);
        return -1;
    }
    fleet->on_event = on_event;
    use(setup);
    if (server_start(err) < 0 || metrics_start(err) < 0)
        return -1;
    fleet->listening_since = wheel.ticked_at = clock_steady();
    daemon_after(&wheel.tick, 0, tick);
    return 0;
}

void aggregator_stop(void)
{
    struct err err;
    if (aggregator.journal)
        aggregator_save(&err);
    aggregator.stopping = true;
    uv_close((uv_handle_t *)&wheel.tick, NULL);
    uv_close((uv_handle_t *)&wheel.wake, NULL);
    gate_stop();
    orders_stop();
    actuator_stop();
    child_kill_all();
    http_stop();
    metrics_stop();
    knock_stop();
    server_stop();
}

void aggregator_free(void)
{
    journal_close(aggregator.journal);
    fleet_free(fleet);
    forget_admins();
    free(aggregator.admins.items);
    setup_free(aggregator.setup);
}
