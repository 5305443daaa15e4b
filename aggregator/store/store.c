#include "aggregator/store/store.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "aggregator/store/journal.h"
#include "aggregator/store/loss.h"
#include "aggregator/store/sql.h"
#include "common/background.h"
#include "common/log.h"
#include "common/units.h"

#define PRUNE_PERIOD MINUTE
#define UPKEEP_PERIOD (5 * SECOND) /* a look at the files, and a new spare */
#define SLOW_WRITE (10 * SECOND)
#define WAIT_FOR_WRITE SECOND    /* then a question is answered from what is stored */
#define READ_LIMIT (12 * SECOND) /* the CLI gives up soon after */
enum { MAX_READING = 3, MAX_WAITING = 64, STEPS_BETWEEN_LOOKS = 100000, READER_NICENESS = 10 };

struct waiter {
    store_done *done;
    void *owner;
    uint64_t write; /* the first that holds what it waits for */
};

struct inquiry {
    struct store *store;
    struct waiter waiter;
    store_work *work;
    int64_t asked_at;
    struct err err;
    bool failed;
};

/* What the next write does besides. */
struct chores {
    bool upkeep;
    int64_t keep; /* delete the history beyond this; or 0 */
};

struct store {
    uv_loop_t *loop;
    struct fleet *fleet;
    struct journal *journal;
    char *path;
    atomic_bool stopping;
    const char *(*doubt)(void);

    uint64_t writes_done;
    VEC(struct waiter) waiters;
    int64_t pruned_at, upkept_at;
    struct chores chores;
    struct loss loss;
    /* The writing thread's, while began_at is set. */
    struct {
        int64_t began_at;
        struct chores chores;
        struct snapshot snapshot;
        struct err err;
        bool failed, mended;
    } write;

    VEC(struct inquiry *) questions; /* oldest first */
    unsigned reading;
};

struct store *store_open(uv_loop_t *loop, const char *directory, struct fleet *fleet,
                         struct err *err)
{
    struct journal *journal = journal_open(directory, fleet, err);
    if (!journal)
        return NULL;
    struct store *store = xcalloc(1, sizeof *store);
    *store = (struct store){loop, fleet, journal, xstrdup(journal_path(journal))};
    store->loss = (struct loss){store->path, journal_origin(journal), clock_steady()};
    if (store->loss.origin == JOURNAL_NEW)
        log_info("%s is new: there is no history, and no drain is shealth's", store->path);
    return store;
}

void store_guard(struct store *store, const char *(*doubt)(void))
{
    store->doubt = doubt;
}

const char *store_doubt(const struct store *store)
{
    return store->doubt ? store->doubt() : NULL;
}

static int is_overdue(void *data)
{
    const struct inquiry *question = data;
    return question->store->stopping || clock_steady() - question->asked_at >= READ_LIMIT;
}

static void read_on_thread(void *data)
{
    struct inquiry *question = data;
    CLEANUP(sql_close) struct sql sql;
    setpriority(PRIO_PROCESS, 0, READER_NICENESS); /* on Linux, of this thread alone */
    question->failed = sql_open(&sql, question->store->path, SQLITE_OPEN_READONLY, &question->err);
    if (question->failed)
        return;
    sqlite3_progress_handler(sql.db, STEPS_BETWEEN_LOOKS, is_overdue, question);
    question->failed = question->work(&sql, question->waiter.owner, &question->err);
    if (question->failed && is_overdue(question))
        err_set(&question->err,
                "the history could not be searched in %s; name nodes, or a shorter time",
                units_duration(READ_LIMIT).text);
}

static void start_reading(struct store *store);

static void on_read(void *data)
{
    AUTO_FREE struct inquiry *question = data;
    question->store->reading--;
    question->waiter.done(question->failed ? question->err.text : NULL, question->waiter.owner);
    start_reading(question->store);
}

static void start_reading(struct store *store)
{
    while (store->questions.count && store->reading < MAX_READING) {
        struct inquiry *question = store->questions.items[0];
        if (question->waiter.write > store->writes_done && !store->stopping &&
            clock_steady() - question->asked_at < WAIT_FOR_WRITE)
            return;
        memmove(store->questions.items, store->questions.items + 1,
                --store->questions.count * sizeof(struct inquiry *));
        store->reading++;
        background_run(store->loop, read_on_thread, on_read, question);
    }
}

static int write_snapshot(struct store *store, struct err *err)
{
    int mended = journal_mend(store->journal, err);
    store->write.mended = mended > 0;
    if (mended > 0 && journal_origin(store->journal) == JOURNAL_EMPTIED)
        return err_set(err, "%s was deleted, and is being written again", store->path);
    return mended < 0 ? -1 : journal_write(store->journal, &store->write.snapshot, err);
}

static void write_on_thread(void *data)
{
    struct store *store = data;
    struct err err;
    store->write.failed = write_snapshot(store, &store->write.err);
    if (store->write.failed)
        return;
    if (store->write.chores.keep &&
        journal_prune(store->journal, store->write.chores.keep, &err) < 0)
        log_warning("cannot delete old history: %s", err.text);
    /* A disk that refuses the spare refuses the journal too, and that is shown. */
    if (store->write.chores.upkeep)
        journal_save_spare(store->journal, &err);
}

static void tell_waiters(struct store *store, const char *error)
{
    __auto_type waiters = store->waiters;
    memset(&store->waiters, 0, sizeof store->waiters);
    vec_each (waiter, &waiters)
        if (waiter->write > store->writes_done)
            vec_push(&store->waiters, *waiter);
    uint64_t done = store->writes_done;
    vec_each (waiter, &waiters)
        if (waiter->write <= done)
            waiter->done(error, waiter->owner);
    free(waiters.items);
}

static void start_writing(struct store *store);

static void on_written(void *data)
{
    struct store *store = data;
    int64_t now = clock_steady();
    struct err err = store->write.err;
    bool failed = store->write.failed;
    struct result notice = {0};
    snapshot_release(store->fleet, &store->write.snapshot, !failed, now);
    if (store->write.mended) {
        store->loss = (struct loss){store->path, journal_origin(store->journal), now};
        snapshot_all_unsaved(store->fleet);
        loss_tell(&store->loss, store->fleet, now);
    }
    if (failed)
        result_set(&notice, HEALTH_FAIL, "the journal cannot be written, so nothing is changed",
                   "%s", err.text);
    result_set(&notice, HEALTH_OK, "the journal is written", "%s", "");
    fleet_notice(store->fleet, "journal", &notice, now);
    store->write.began_at = 0;
    store->writes_done++;
    tell_waiters(store, failed ? err.text : store_doubt(store));
    if (store->waiters.count)
        start_writing(store);
    start_reading(store);
}

static void start_writing(struct store *store)
{
    if (store->write.began_at)
        return;
    const char *doubt = store_doubt(store);
    if (doubt || (!snapshot_take(store->fleet, &store->write.snapshot) && !store->chores.upkeep)) {
        store->writes_done++;
        tell_waiters(store, doubt);
        start_reading(store);
        return;
    }
    store->write.began_at = clock_steady();
    store->write.chores = store->chores;
    store->chores = (struct chores){0};
    background_run(store->loop, write_on_thread, on_written, store);
}

static uint64_t next_write(const struct store *store)
{
    return store->writes_done + (store->write.began_at ? 2 : 1);
}

void store_save(struct store *store, store_done *done, void *owner)
{
    vec_push(&store->waiters, (struct waiter){done, owner, next_write(store)});
    start_writing(store);
}

static void ignore(const char *error, void *owner)
{
    (void)error, (void)owner;
}

void store_read(struct store *store, store_work *work, store_done *done, void *owner)
{
    if (store->questions.count >= MAX_WAITING) {
        done("too many questions to the history are waiting; is StateDir's disk slow?", owner);
        return;
    }
    struct inquiry *question = xcalloc(1, sizeof *question);
    *question = (struct inquiry){store, {done, owner, next_write(store)}, work, clock_steady()};
    vec_push(&store->questions, question);
    store_save(store, ignore, NULL);
}

void store_tick(struct store *store, int64_t keep, int64_t now)
{
    int64_t waited =
        store->write.began_at ? now - MAX(store->write.began_at, store->fleet->listening_since) : 0;
    if (waited >= SLOW_WRITE) {
        struct result notice = {0};
        result_set(&notice, HEALTH_FAIL,
                   "the journal's disk does not answer, so nothing is changed",
                   "%s: a write has taken %s", store->path, units_duration(waited).text);
        fleet_notice(store->fleet, "journal", &notice, now);
    }
    if (now - store->pruned_at >= PRUNE_PERIOD) {
        store->pruned_at = now;
        store->chores.keep = keep;
    }
    if (now - store->upkept_at >= UPKEEP_PERIOD) {
        store->upkept_at = now;
        store->chores.upkeep = true;
        loss_tell(&store->loss, store->fleet, now);
    }
    start_writing(store);
    start_reading(store);
}

void store_stop(struct store *store)
{
    store->stopping = store->chores.upkeep = true;
    store_save(store, ignore, NULL);
    start_reading(store);
}

bool store_is_writing(const struct store *store)
{
    return store->write.began_at;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    journal_close(store->journal);
    free(store->waiters.items);
    free(store->questions.items);
    free(store->path);
    free(store);
}
