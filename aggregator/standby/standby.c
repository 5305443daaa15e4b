#include "aggregator/standby/standby.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "aggregator/control/child.h"
#include "aggregator/control/http.h"
#include "aggregator/control/site_files.h"
#include "aggregator/standby/lone.h"
#include "aggregator/standby/records.h"
#include "aggregator/store/journal_files.h"
#include "common/background.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/text.h"

#define MAX_PULSE_PERIOD (7 * SECOND) /* so agents leave a frozen aggregator within 15 s */
enum { DEFAULT_SLURMCTLD_TIMEOUT = 120, MAX_HEARTBEAT_SECONDS = 30 };

static struct context *context;
static struct standby_calls calls;
static struct succession succession; /* self is NULL for a lone aggregator */
static uv_timer_t round_timer;
static bool active, leaving, in_doubt;
static const struct member *predecessor;
static int64_t lease_until_wall;
static struct err logged;

/* Each is its thread's while it is under way. */
static struct {
    bool under_way;
    int64_t began_at, began_at_wall;
    struct record own;
    struct survey survey;
    bool reads_settings;
    struct err objection; /* to the settings as they are now */
} exchange;
static struct {
    bool under_way, failed;
    int64_t from, to;
    struct err err;
} copy;

/* The steady clock stands still while the host is suspended. */
static bool has_lease(void)
{
    return clock_steady() < succession.lease_until && clock_wall() < lease_until_wall;
}

static bool is_round_stuck(int64_t now)
{
    return exchange.under_way &&
           now - MAX(exchange.began_at, context->fleet->listening_since) >= LEASE;
}

static const char *storage_trouble(void)
{
    static struct err trouble;
    if (*succession.doubt.text)
        return succession.doubt.text;
    err_set(&trouble, "StateDir %s or StateSaveLocation %s does not answer", succession.state_dir,
            succession.slurm_state);
    return trouble.text;
}

const char *standby_doubt(void)
{
    static struct err doubt;
    if (!succession.self || has_lease())
        return NULL;
    err_set(&doubt, "cannot be sure that no other aggregator has taken over: %s",
            leaving ? "one has claimed the journal" : storage_trouble());
    return doubt.text;
}

/* Why this aggregator could not take over, or "". */
static const char *own_trouble(void)
{
    if (is_round_stuck(clock_steady()))
        return storage_trouble();
    return succession.self->record.trouble.text;
}

const char *standby_refusal(void)
{
    static struct err refusal;
    if (!succession.self || (active && !leaving))
        return in_doubt && succession.has_company ? standby_doubt() : NULL;
    const struct member *holder = succession_holder(&succession);
    if (leaving)
        err_set(&refusal, "handing over to another");
    else if (*own_trouble())
        err_set(&refusal, "a standby that cannot take over: %s", own_trouble());
    else if (succession.self->record.role != ROLE_STANDBY || !holder || holder == succession.self)
        err_set(&refusal, "about to take the journal");
    else
        err_set(&refusal, "standing by for %s until slurmctld on %s is in control", holder->host,
                succession.self->host);
    return refusal.text;
}

int64_t standby_pulse_period(void)
{
    return succession.has_company ? MIN(succession.heartbeat_period, MAX_PULSE_PERIOD) : 0;
}

/* Returns the member's state, and says why if that is "unready". */
static const char *state_of(const struct member *member, struct err *why)
{
    *why->text = '\0';
    if (member == succession.self && active)
        return "active";
    if (member == succession.self)
        err_set(why, "%s", own_trouble());
    else if (!member->record.round)
        return "absent";
    else if (succession_is_gone(&succession, member))
        err_set(why, "its aggregator is not running, or cannot reach the shared storage");
    else if (!member->seen_running)
        return "unknown";
    else if (member->record.role == ROLE_ACTIVE)
        return "active";
    else
        *why = member->record.trouble;
    return *why->text ? "unready" : "ready";
}

json_t *standby_describe(void)
{
    json_t *list = json_array();
    vec_each (member, &succession.members) {
        struct err why;
        const char *state = state_of(member, &why);
        json_array_append_new(list, json_pack("{ss ss ss*}", "host", member->host, "state", state,
                                              "why", *why.text ? text_clean(why.text) : NULL));
    }
    return list;
}

static void notice_standbys(void)
{
    vec_each (member, &succession.members) {
        struct err why;
        if (text_is(state_of(member, &why), "unready")) {
            context_notice(context, "standby", HEALTH_WARN,
                           SUMMARY("the standby on %s could not take over", member->host), "%s",
                           why.text);
            return;
        }
    }
    context_notice(context, "standby", HEALTH_OK, "no standby is in trouble", "%s", "");
}

static void notice_doubt(int64_t now)
{
    bool before = in_doubt;
    in_doubt = !has_lease() && (before || *succession.doubt.text || is_round_stuck(now));
    /* A change that is still trying to reach Slurm must not get through after a takeover. */
    if (in_doubt && !before && succession.has_company) {
        child_kill_all("another aggregator may have taken over");
        http_give_up_changes("another aggregator may have taken over");
    }
    if (in_doubt)
        context_notice(context, "active", HEALTH_FAIL,
                       "another aggregator may have taken over, so nothing is changed", "%s",
                       storage_trouble());
    else
        context_notice(context, "active", HEALTH_OK, "no other aggregator has taken over", "%s",
                       "");
}

void standby_tick(int64_t now)
{
    lone_tick(now);
    if (!succession.self || leaving)
        return;
    if (active) {
        notice_doubt(now);
    } else if (succession.self->record.round || *own_trouble()) {
        const char *refusal = standby_refusal();
        if (!text_is(refusal, logged.text) && *own_trouble())
            log_warning("%s", refusal);
        else if (!text_is(refusal, logged.text))
            log_info("%s", refusal);
        err_set(&logged, "%s", refusal);
    }
}

static void take_over(int64_t journal, const char *state_dir)
{
    AUTO_FREE char *directory = journal_directory(state_dir, journal);
    active = true;
    calls.take_over(directory);
    if (predecessor && predecessor != succession.self && !context->stopping)
        fleet_record(context->fleet,
                     (struct event){clock_steady(), "controller", "ok", .check = "active"},
                     "the aggregator on %s has taken over from %s", succession.self->host,
                     predecessor->host);
}

static void begin_round(uv_timer_t *timer);

static void copy_on_thread(void *unused)
{
    (void)unused;
    copy.failed = journal_copy(succession.state_dir, copy.from, copy.to, &copy.err) < 0;
}

static void on_copied(void *unused)
{
    (void)unused;
    copy.under_way = false;
    if (!exchange.under_way && !context->stopping)
        daemon_after(&round_timer, 0, begin_round);
}

static void copy_journal(void)
{
    struct record *own = &succession.self->record;
    if (copy.under_way)
        return;
    bool tried = copy.to == own->claim;
    if (tried && !copy.failed) {
        succession_hold(&succession);
    } else if (!tried) {
        predecessor = succession_holder(&succession);
        copy.from = predecessor->record.journal;
        copy.to = own->claim;
        copy.under_way = true;
        background_run(context->loop, copy_on_thread, on_copied, NULL);
    } else {
        succession_withdraw(&succession, &copy.err, clock_steady());
    }
}

static void exchange_on_thread(void *unused)
{
    (void)unused;
    records_exchange(&succession, &exchange.own, &exchange.survey);
    *exchange.objection.text = '\0';
    if (exchange.reads_settings && site_files_follow(context->setup, &exchange.objection) < 0)
        err_wrap(&exchange.objection, "its settings cannot be used");
}

static void on_exchanged(void *unused)
{
    (void)unused;
    AUTO_FREE struct sighting *sightings = exchange.survey.members;
    exchange.under_way = false;
    if (context->stopping)
        return;
    struct record *own = &succession.self->record;
    *own = exchange.own;
    if (!calls.has_port())
        err_set(&succession.obstacle, "it cannot listen on its Port; its log says who holds it");
    else
        succession.obstacle = exchange.objection;
    enum step step = succession_step(&succession, &exchange.survey);
    if (step == STEP_LEAVE && active) {
        leaving = true;
        calls.step_down();
        return;
    }
    if (step == STEP_LEAVE)
        own->role = ROLE_STANDBY;
    if (step == STEP_COPY)
        copy_journal();
    if (step == STEP_ACT)
        lease_until_wall = exchange.began_at_wall + LEASE;
    daemon_after(&round_timer, own->role == exchange.own.role ? ROUND_PERIOD : 0, begin_round);
    if (*exchange.objection.text) {
        own->trouble = exchange.objection;
    } else if (step == STEP_ACT && !active && has_lease()) {
        take_over(own->journal, succession.state_dir);
        own->has_opened |= context->store != NULL;
    }
    if (active && !context->stopping) /* at once, or status would say "NOT ready" and not why */
        notice_standbys();
}

static void begin_round(uv_timer_t *timer)
{
    exchange.under_way = true;
    exchange.began_at = clock_steady();
    exchange.began_at_wall = clock_wall();
    exchange.own = succession.self->record;
    exchange.reads_settings = !active;
    background_run(timer->loop, exchange_on_thread, on_exchanged, NULL);
}

/* As slurmctld knows itself: by the whole name, or the part before the first dot. */
static const struct slurm_controller *own_controller(const struct slurm_conf *slurm)
{
    char name[HOST_NAME_SIZE] = "";
    gethostname(name, sizeof name - 1);
    AUTO_FREE char *short_name = xstrndup(name, strcspn(name, "."));
    vec_each (controller, &slurm->controllers)
        if (text_is(controller->name, name) || text_is(controller->name, short_name) ||
            text_is(controller->name, "localhost"))
            return controller;
    return NULL;
}

static void join(const struct setup *setup, const struct slurm_controller *own)
{
    const struct slurm_conf *slurm = &setup->slurm;
    long timeout = slurm_conf_number(slurm, "SlurmctldTimeout", DEFAULT_SLURMCTLD_TIMEOUT);
    succession = (struct succession){
        .state_dir = xstrdup(config_text(&setup->config, "StateDir")),
        .slurm_state = xstrdup(slurm_conf_get(slurm, "StateSaveLocation", "/var/spool")),
        .heartbeat_period = MAX(MIN(timeout / 4, MAX_HEARTBEAT_SECONDS), 1) * SECOND,
    };
    vec_each (controller, &slurm->controllers)
        vec_push(&succession.members,
                 (struct member){text_clean(xstrdup(controller->name)), controller->rank});
    succession.self =
        (struct member *)must(succession.members.items) + (own - slurm->controllers.items);
    succession.self->record.claim = succession.self->record.journal = NO_JOURNAL;
    daemon_timer(context->loop, &round_timer, NULL);
    /* Not yet: a second aggregator on this host must fail on the port before it writes. */
    daemon_after(&round_timer, 0, begin_round);
}

int standby_start(struct context *shared, const struct standby_calls *given, struct err *err)
{
    context = shared;
    calls = *given;
    const struct setup *setup = context->setup;
    const struct slurm_controller *own = own_controller(&setup->slurm);
    if (own && setup_aggregator(setup, 1)) {
        join(setup, own);
        return 0;
    }
    if (lone_start(context, own ? own->name : "", err) < 0)
        return -1;
    const char *state_dir = config_text(&setup->config, "StateDir");
    take_over(journal_newest(state_dir), state_dir);
    return 0;
}

void standby_stop(void)
{
    if (succession.self)
        uv_close((uv_handle_t *)&round_timer, NULL);
}

void standby_free(void)
{
    lone_free();
    vec_each (member, &succession.members)
        free(member->host);
    free(succession.members.items);
    free((char *)succession.state_dir);
    free((char *)succession.slurm_state);
}
