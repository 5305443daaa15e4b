/* The linker's --wrap puts the functions here between the aggregator and the outside. */
#include "tests/unit/simulation/world.h"

#include <sqlite3.h>

#include "aggregator/control/actuator.h"
#include "aggregator/control/node_reads.h"
#include "aggregator/control/slurm.h"
#include "aggregator/core/node_table.h"
#include "aggregator/core/policy.h"
#include "aggregator/store/journal.h"
#include "common/background.h"
#include "common/text.h"

static struct fleet the_fleet, *const fleet = &the_fleet;
static struct setup *setup;
static struct context the_context;
struct context *const context = &the_context;

/* A write that the disk has not yet taken. */
static struct write {
    background_step *work, *done;
    void *data;
    int64_t began_at;
} writing;
static sqlite3 *keeper; /* keeps the database, which is in memory, through a crash */
static bool woken;
static bool is_certain; /* the write under way cannot fail, or be slow */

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

static void wake(void)
{
    woken = true;
}

static void review(void)
{
    policy_review(fleet, world.now);
    vec_each (question, &fleet->questions) {
        if (question->kind == ASK_CHECKS)
            host_ask(question->node, question->check);
        else
            host_ask_to_test(question->node, question->kind == ASK_STOP_TEST);
    }
}

const struct slurm_backend *
model_backend(const struct context *unused) __asm__("__wrap_slurm_backend");
const struct slurm_backend *model_backend(const struct context *unused)
{
    return &slurm_model;
}

void model_run(uv_loop_t *, background_step *, background_step *,
               void *) __asm__("__wrap_background_run");
void model_run(uv_loop_t *loop, background_step *work, background_step *done, void *data)
{
    writing = (struct write){work, done, data, world.now};
}

bool daemon_write(void)
{
    struct write write = writing;
    if (!write.work ||
        (world.now - write.began_at < world.write_time && !world.killed && !is_certain))
        return false;
    writing.work = NULL;
    write.work(write.data);
    write.done(write.data);
    return true;
}

int real_open(const char *, sqlite3 **, int, const char *) __asm__("__real_sqlite3_open_v2");
int model_open(const char *path, sqlite3 **db) __asm__("__wrap_sqlite3_open_v2");
int model_open(const char *path, sqlite3 **db)
{
    return real_open(
        "file:journal?mode=memory&cache=shared", db,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
}

int real_write(struct journal *, const struct snapshot *,
               struct err *) __asm__("__real_journal_write");
int model_write(struct journal *, const struct snapshot *,
                struct err *) __asm__("__wrap_journal_write");
int model_write(struct journal *journal, const struct snapshot *snapshot, struct err *err)
{
    unsigned risk = 0;
    vec_each (node, &snapshot->nodes)
        risk = node->claim && !is_certain ? world.mishaps / 8 : risk;
    world.killed |= chance(risk);
    if (!is_certain && (world.killed || world.disk_full))
        return err_set(err, "database or disk is full");
    REQUIRE(NULL, real_write(journal, snapshot, err) == 0, err->text);
    vec_each (node, &snapshot->nodes)
        host_of(node)->claimed = node->claim;
    world.killed |= chance(risk);
    return 0;
}

static void on_event(const struct event *event)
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
    setup = setup_read_strictly(scratch_file("shealth.conf", config));
    assert_non_null(setup);
    model_open(NULL, &keeper);
    daemon_boot();
}

void daemon_destroy(void)
{
    daemon_bury();
    sqlite3_close(keeper);
    setup_free_at(&setup);
}

void daemon_boot(void)
{
    struct err err;
    trace(NULL, "the aggregator starts", "");
    world.killed = false;
    *context = (struct context){.fleet = fleet, .setup = setup, .review = review, .wake = wake};
    fleet_init(fleet, on_event);
    context->store = store_open(NULL, scratch_directory(), fleet, &err);
    REQUIRE(NULL, context->store, err.text);
    node_table_configure(fleet, setup, &(struct topology){0});
    fleet->settings = world.settings;
    fleet_begin_listening(fleet, world.now);
    node_reads_start(context);
    actuator_start(context);
    EACH_HOST (host)
        host->node = fleet_find(fleet, host->name);
    world.running = true;
}

void daemon_bury(void)
{
    trace(NULL, "the aggregator is killed", "");
    context->stopping = world.killed = true;
    fleet->on_event = NULL;
    actuator_stop();
    while (daemon_write())
        continue;
    slurm_abandon_calls();
    EACH_HOST (host) {
        host_disconnect(host);
        host->node = NULL;
    }
    store_close(context->store);
    fleet_free(fleet);
    world.running = false;
    totals.crashes++;
}

bool daemon_turn(void)
{
    if (!woken)
        return false;
    woken = false;
    context->review();
    actuator_step();
    return true;
}

void daemon_tick(void)
{
    evidence_age(fleet, world.now);
    EACH_HOST (host) {
        if (host->connected && !host->node->contact.live)
            host_disconnect(host);
    }
    node_reads_tick(world.now);
    woken = true;
    daemon_turn();
}

struct command {
    struct task task;
    struct node *node;
    bool drain;
    struct order order;
};

static void plan_order(struct task *task, int64_t read_at, struct changes *changes)
{
    struct command *command = (struct command *)task;
    struct node *node = command->node;
    if (!node->slurm.state || node->slurm.read_at < read_at)
        return;
    enum verb verb =
        (command->drain ? by_hand_drain : by_hand_resume)(fleet, node, &command->order).verb;
    if (!verb)
        return;
    struct host *host = host_of(node);
    REQUIRE(host, !read_at || command->order.force || host->seen.owner != STRANGER,
            "an order changes someone else's drain without --force");
    host->ordered |= command->drain;
    world.ordering = true;
    vec_push(changes, (struct change){node, verb, command->order.by,
                                      command->order.incident ? "file server" : "new cables",
                                      .incident = command->order.incident});
}

static void finish_order(struct task *task, const struct changes *changes, const char *error)
{
    world.ordering = false;
    free(task);
}

void daemon_command(struct host *host, bool drain, struct order given)
{
    trace(host, drain ? "shealth drain" : "shealth resume", given.force ? "--force" : "");
    struct command *command = xcalloc(1, sizeof *command);
    *command =
        (struct command){{{&command->node, 1}, plan_order, finish_order}, host->node, drain, given};
    actuator_submit(&command->task);
}

static void add_mute(const char *check, char *nodes, int64_t until)
{
    mutes_add(fleet, &(struct mute){(char *)check, nodes, "ada", "at work", until});
    free(nodes);
}

/* Stored at once, whatever else goes wrong, so that the model knows what a restart must load. */
void daemon_set_mutes(void)
{
    struct err err;
    for (enum check_id kind = 0; kind <= KINDS; kind++)
        mutes_end(fleet, &(struct mute_command){kind < KINDS ? check_names[kind] : NULL}, world.now,
                  &err);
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
    is_certain = true;
    for (int i = 0; i < 2; i++) {
        store_tick(context->store, 365 * DAY, world.now);
        daemon_write();
    }
    is_certain = false;
    woken = true;
}
