/* The linker's --wrap puts the functions here between the aggregator and the outside. */
#include "tests/unit/simulation/world.h"

#include <sqlite3.h>

#include "aggregator/actuator.h"
#include "aggregator/policy.h"
#include "aggregator/roster.h"
#include "common/text.h"

static struct fleet *const fleet = &aggregator.fleet;
static sqlite3 *keeper; /* keeps the database, which is in memory, through a crash */
static bool woken;

int64_t model_steady(void) __asm__("__wrap_clock_steady");
int64_t model_steady(void)
{
    return world.now;
}

int64_t model_wall(void) __asm__("__wrap_clock_wall");
int64_t model_wall(void)
{
    return world.now;
}

void model_wake(void) __asm__("__wrap_aggregator_wake");
void model_wake(void)
{
    woken = true;
}

int model_open(const char *path, sqlite3 **db) __asm__("__wrap_sqlite3_open");
int model_open(const char *path, sqlite3 **db)
{
    return sqlite3_open_v2(
        "file:journal?mode=memory&cache=shared", db,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
}

static bool is_intent_unsaved(void)
{
    EACH_HOST (host)
        if (host->node->unsaved && host->node->claim)
            return true;
    return false;
}

int real_save(struct journal *, struct fleet *, struct err *) __asm__("__real_journal_save");
int model_save(struct journal *journal, struct fleet *unused,
               struct err *err) __asm__("__wrap_journal_save");
int model_save(struct journal *journal, struct fleet *unused, struct err *err)
{
    unsigned risk = is_intent_unsaved() ? world.mishaps / 8 : 0;
    world.killed |= chance(risk);
    if (world.killed || world.disk_full)
        return err_set(err, "database or disk is full");
    REQUIRE(NULL, real_save(journal, fleet, err) == 0, err->text);
    EACH_HOST (host)
        host->claimed = host->node->claim;
    world.killed = chance(risk);
    return 0;
}

static void on_event(const struct fleet *unused, const struct event *event)
{
    totals.incidents += text_is(event->kind, "incident") && text_is(event->status, "fail");
    if (event->by || !event->status)
        trace(event->node ? host_of(fleet_find(fleet, event->node)) : NULL, event->kind,
              event->text);
}

void daemon_create(void)
{
    AUTO_FREE char *config =
        xformat("SlurmConf=%s\nMaxDrained=%zu\nPartitionName=small MaxDrained=%zu\n",
                scratch_file("slurm.conf", "SlurmctldHost=ctl\nNodeName=n[0-7]\n"),
                world.big_budget, world.small_budget);
    aggregator.setup = setup_read_strictly(scratch_file("shealth.conf", config));
    assert_non_null(aggregator.setup);
    aggregator.slurm = &slurm_model;
    model_open(NULL, &keeper);
    daemon_boot();
}

void daemon_destroy(void)
{
    daemon_bury();
    sqlite3_close(keeper);
    setup_free_at(&aggregator.setup);
}

void daemon_boot(void)
{
    struct err err;
    trace(NULL, "the aggregator starts", "");
    aggregator.stopping = world.killed = false;
    aggregator.journal = journal_open(scratch_directory(), fleet, &err);
    REQUIRE(NULL, aggregator.journal, err.text);
    fleet->settings = world.settings;
    fleet->listening_since = world.now;
    fleet->on_event = on_event;
    roster_configure();
    EACH_HOST (host)
        host->node = fleet_find(fleet, host->name);
    world.running = true;
}

void daemon_bury(void)
{
    trace(NULL, "the aggregator is killed", "");
    aggregator.stopping = world.killed = true;
    fleet->on_event = NULL;
    actuator_stop();
    slurm_abandon_calls();
    EACH_HOST (host) {
        host_disconnect(host);
        host->node = NULL;
    }
    journal_close(aggregator.journal);
    fleet_free(fleet);
    world.running = false;
    totals.crashes++;
}

bool daemon_turn(void)
{
    if (!woken)
        return false;
    woken = false;
    aggregator_review();
    actuator_step();
    return true;
}

void daemon_tick(void)
{
    EACH_HOST (host) {
        evidence_age(fleet, host->node, world.now);
        if (host->connected && !host->node->contact.live)
            host_disconnect(host);
    }
    roster_tick(world.now);
    woken = true;
    daemon_turn();
}

struct order {
    struct task task;
    struct node *node;
    bool drain, force;
};

static void plan_order(struct task *task, int64_t read_at, struct changes *changes)
{
    struct order *order = (struct order *)task;
    struct node *node = order->node;
    if (node->slurm.read_at < read_at)
        return;
    enum verb verb =
        (order->drain ? by_hand_drain(fleet, node) : by_hand_resume(node, order->force)).verb;
    if (!verb)
        return;
    struct host *host = host_of(node);
    REQUIRE(host, order->force || host->seen.owner != STRANGER,
            "an order changes someone else's drain without --force");
    host->ordered |= order->drain;
    world.ordering = true;
    vec_push(changes, (struct change){node, verb, "ada", "new cables"});
}

static void finish_order(struct task *task, const struct changes *changes, const char *error)
{
    world.ordering = false;
    free(task);
}

void daemon_order(struct host *host, bool drain, bool force)
{
    trace(host, drain ? "shealth drain" : "shealth resume", force ? "--force" : "");
    struct order *order = xcalloc(1, sizeof *order);
    *order =
        (struct order){{{&order->node, 1}, plan_order, finish_order}, host->node, drain, force};
    actuator_submit(&order->task);
}

static void add_mute(const char *check, char *nodes, int64_t until)
{
    vec_push(&fleet->mutes, (struct mute){check ? xstrdup(check) : NULL, nodes, xstrdup("ada"),
                                          xstrdup("at work"), until});
}

/* Stored at once, whatever else goes wrong, so that the model knows what a restart must load. */
void daemon_set_mutes(void)
{
    vec_each (mute, &fleet->mutes)
        mute_free(mute);
    fleet->mutes.count = 0;
    if (world.paused_until > world.now)
        add_mute(NULL, NULL, world.paused_until);
    for (enum check_id kind = 0; kind < KINDS; kind++) {
        struct nodes nodes = {0};
        EACH_HOST (host)
            if (world.mutes[kind].until > world.now &&
                world.mutes[kind].hosts >> (host - world.hosts) & 1)
                vec_push(&nodes, host->node);
        if (nodes.count)
            add_mute(check_names[kind], nodes_fold(&nodes), world.mutes[kind].until);
        free(nodes.items);
    }
    struct err err;
    fleet->unsaved = true;
    REQUIRE(NULL, real_save(aggregator.journal, fleet, &err) == 0, err.text);
    woken = true;
}
