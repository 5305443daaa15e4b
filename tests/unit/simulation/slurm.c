#include "tests/unit/simulation/world.h"

#include "aggregator/control/slurm.h"
#include "common/text.h"

#define LATEST_EFFECT (2 * MINUTE)
enum { OUT_OF_SERVICE = SLURM_DOWN | SLURM_DRAIN | SLURM_FAIL, MAX_CALLS = 16 };

struct update {
    unsigned hosts;
    unsigned repeats; /* of those, the ones where a first try had taken effect already */
    enum verb verb;
    enum owner owner;
    char reason[REASON_SIZE];
    int64_t sent_at;
};

struct call {
    slurm_read_done *read_done;
    slurm_update_done *update_done;
    slurm_start_done *start_done;
    void *owner;
    bool whole, served;
    const char *error;
    struct update update; /* a read uses only its hosts and time */
    struct record records[HOSTS];
};

static VEC(struct call *) calls; /* oldest first */
static struct update late;       /* it has timed out, and is still to take effect */
static int64_t answering;        /* when the read began whose answer is being delivered */

static void set_reason(struct host *host, const char *reason, enum owner owner)
{
    text_copy(host->record.reason, sizeof host->record.reason, reason);
    host->record.owner = owner;
    host->record.reason_user = "root";
    host->record.reason_time = *reason ? world.now / SECOND * SECOND : 0;
}

static void change_flags(struct host *host, unsigned set, unsigned cleared)
{
    host->record.flags = (host->record.flags & ~cleared) | set;
    if (!(host->record.flags & OUT_OF_SERVICE))
        set_reason(host, "", NOBODY);
}

/* Slurm adds its words to a reason, or starts one with them. */
static void append_reason(struct host *host, const char *words)
{
    struct record *record = &host->record;
    if (!*record->reason)
        set_reason(host, words, STRANGER);
    else if (!strstr(record->reason, words))
        text_append(record->reason, sizeof record->reason, " : %s", words);
}

/* With the reason goes the only sign of a change of owner that the aggregator has not yet seen. */
static void erase_reason(struct host *host)
{
    const struct claim *claim = host->node ? host->node->claim : NULL;
    bool settled = host->record.owner == POLICY ? claim && claim->owned && !host->node->unsaved
                                                : !host->claimed;
    if (host->record.flags & OUT_OF_SERVICE)
        set_reason(host, "", settled && host->record.owner != ORDER ? host->record.owner : UNCLEAR);
}

static bool apply(struct host *host, enum verb verb, const char *reason, enum owner owner)
{
    unsigned flags = host->record.flags;
    if (verb == VERB_REBOOT) {
        host->reboots++;
        change_flags(host, SLURM_REBOOT, 0);
    } else if (verb == VERB_DRAIN) {
        host->drains += owner == POLICY;
        set_reason(host, reason, owner);
        change_flags(host, SLURM_DRAIN, SLURM_FAIL);
    } else if (verb == VERB_SET_REASON) {
        bool overwrites = owner == POLICY && host->record.owner != POLICY;
        if (flags & OUT_OF_SERVICE)
            set_reason(host, reason, overwrites ? UNCLEAR : owner);
    } else if (flags & SLURM_INVALID_REG || (verb == VERB_RESUME && !(flags & OUT_OF_SERVICE))) {
        return false;
    } else {
        change_flags(host, SLURM_NOT_RESPONDING,
                     verb == VERB_RESUME ? OUT_OF_SERVICE | SLURM_REBOOT : SLURM_DRAIN);
    }
    return true;
}

static bool land(const struct update *update, unsigned hosts)
{
    static const char *const names[] = {"",
                                        "Slurm takes DRAIN",
                                        "Slurm takes a reason",
                                        "Slurm takes UNDRAIN",
                                        "Slurm takes RESUME",
                                        "Slurm takes a reboot"};
    bool accepted = true;
    EACH_HOST (host) {
        if (!(hosts >> (host - world.hosts) & 1))
            continue;
        trace(host, names[update->verb], update->reason);
        /* Its claim may have ended with the first try's drain. */
        bool orphan = update->repeats >> (host - world.hosts) & 1 && host->record.owner != POLICY;
        accepted &= apply(host, update->verb, update->reason, orphan ? UNCLEAR : update->owner);
    }
    return accepted;
}

void slurm_land_late(bool overdue_only)
{
    if (!late.hosts || (overdue_only && world.now - late.sent_at < LATEST_EFFECT))
        return;
    land(&late, late.hosts);
    late.hosts = 0;
    totals.late++;
}

void slurm_drain_by_hand(struct host *host, const char *reason)
{
    trace(host, "a person drains", reason);
    apply(host, VERB_DRAIN, reason, STRANGER);
}

static struct record saved[HOSTS];

void slurm_save_state(void)
{
    EACH_HOST (host)
        saved[host - world.hosts] = host->record;
}

void slurm_restart(void)
{
    trace(NULL, "slurmctld starts from an older state", "");
    world.slurm_started_at = world.now;
    EACH_HOST (host)
        host->record = saved[host - world.hosts];
}

void slurm_administer(struct host *host)
{
    char edited[sizeof host->record.reason];
    unsigned action = pick(12);
    if (action < 2) {
        const char *reason = action ? "new fans" : "shealth: typed by a person";
        slurm_drain_by_hand(host, reason);
    } else if (action == 2) {
        trace(host, "a person edits the reason", "");
        text_format(edited, sizeof edited, "%.200s : ask Ada", host->record.reason);
        apply(host, VERB_SET_REASON, edited, STRANGER);
    } else if (action == 3) {
        bool down = chance(70);
        trace(host, "a person sets", down ? "DOWN" : "FAIL");
        set_reason(host, "pulled from the rack", STRANGER);
        change_flags(host, down ? SLURM_DOWN : SLURM_FAIL, down ? 0 : SLURM_DRAIN);
    } else if (action == 4) {
        bool begins = chance(30);
        trace(host, "maintenance", begins ? "begins" : "ends");
        change_flags(host, begins ? SLURM_MAINTENANCE : 0, SLURM_MAINTENANCE);
    } else {
        trace(host, "a person resumes", "");
        apply(host, action == 5 ? VERB_UNDRAIN : VERB_RESUME, "", STRANGER);
    }
}

static void register_node(struct host *host)
{
    change_flags(host, 0, SLURM_NOT_RESPONDING | SLURM_INVALID_REG);
    if (world.return_to_service == 2 ||
        (world.return_to_service == 1 && text_is(host->record.reason, "Not responding")))
        change_flags(host, 0, SLURM_DOWN);
}

void slurm_note_boot(struct host *host)
{
    unsigned flags = host->record.flags;
    bool expected = flags & (SLURM_REBOOT | SLURM_POWERING_UP | SLURM_POWERED_DOWN);
    if (flags & SLURM_POWERED_DOWN)
        erase_reason(host);
    if (!expected && !*host->record.reason)
        set_reason(host, "Node unexpectedly rebooted", STRANGER);
    change_flags(host, expected ? 0 : SLURM_DOWN,
                 SLURM_REBOOT | SLURM_POWER_CHANGING | SLURM_POWERED_DOWN |
                     (flags & SLURM_REBOOT ? SLURM_DOWN : 0));
    register_node(host);
}

static void switch_off(struct host *host)
{
    host_disconnect(host);
    host->powered = false;
}

static void continue_reboot(struct host *host)
{
    if (host->powered) {
        trace(host, "reboot issued", "");
        if (world.old_slurm && strstr(host->record.reason, "reboot issued")) {
            erase_reason(host);
            set_reason(host, "reboot issued", host->record.owner);
        } else if (!*host->record.reason && host->record.flags & SLURM_DRAIN) {
            set_reason(host, "reboot issued", host->record.owner);
        }
        append_reason(host, "reboot issued");
        change_flags(host, SLURM_DOWN | SLURM_NOT_RESPONDING, 0);
        switch_off(host);
    } else if (chance(85)) {
        host_boot(host);
    } else {
        trace(host, "reboot timed out", "");
        append_reason(host, "reboot timed out");
        change_flags(host, SLURM_DOWN, SLURM_REBOOT | (world.old_slurm ? SLURM_DRAIN : 0));
    }
}

static void continue_power_change(struct host *host)
{
    unsigned flags = host->record.flags;
    if (flags & SLURM_POWERING_DOWN) {
        trace(host, "powered down", "");
        switch_off(host);
        change_flags(host, SLURM_POWERED_DOWN, SLURM_POWERING_DOWN | SLURM_NOT_RESPONDING);
    } else if (flags & SLURM_POWERED_DOWN) {
        trace(host, "powering up", "");
        if (world.old_slurm)
            erase_reason(host);
        change_flags(host, SLURM_POWERING_UP, SLURM_POWERED_DOWN);
    } else if (chance(85)) {
        host_boot(host);
    } else {
        trace(host, "ResumeTimeout", "");
        if (world.old_slurm)
            set_reason(host, "", NOBODY);
        append_reason(host, "ResumeTimeout reached");
        change_flags(host, SLURM_DOWN | SLURM_POWERED_DOWN, SLURM_POWERING_UP);
    }
}

/* Only an aggregator that reads the node while it is invalid can tell whose drain that is. */
void slurm_refuse_registration(struct host *host)
{
    trace(host, "invalid registration", "");
    if (!world.old_slurm || !(host->record.flags & SLURM_DRAIN)) {
        set_reason(host, "Low RealMemory", host->claimed ? UNCLEAR : STRANGER);
        host->record.reason_user = "slurm";
    }
    change_flags(host, SLURM_DRAIN | SLURM_INVALID_REG, 0);
}

void slurm_power_down(struct host *host)
{
    change_flags(host, SLURM_POWERING_DOWN, 0);
    continue_power_change(host);
}

void slurm_act_by_itself(struct host *host)
{
    unsigned flags = host->record.flags, action = pick(16);
    if (flags & SLURM_REBOOT) {
        continue_reboot(host);
    } else if (flags & (SLURM_POWER_CHANGING | SLURM_POWERED_DOWN)) {
        continue_power_change(host);
    } else if (!host->powered || host->cut_off || host->slots[SLURMD].fault) {
        trace(host, "SlurmdTimeout", "");
        if (!(flags & SLURM_DOWN) && (!world.old_slurm || !*host->record.reason))
            append_reason(host, "Not responding");
        change_flags(host, SLURM_DOWN | SLURM_NOT_RESPONDING, 0);
    } else if (action == 0) {
        trace(host, "reboot requested", "");
        change_flags(host, SLURM_REBOOT, 0);
    } else if (action == 1) {
        trace(host, "powering down", "");
        change_flags(host, SLURM_POWERING_DOWN, chance(20) ? OUT_OF_SERVICE : 0);
    } else if (action == 2 && chance(50)) {
        slurm_refuse_registration(host);
    } else {
        register_node(host);
    }
}

void slurm_recover(struct host *host)
{
    if (!host->powered || host->record.flags & SLURM_BUSY & ~(unsigned)SLURM_DOWN)
        host_boot(host);
    change_flags(host, 0, SLURM_MAINTENANCE);
    register_node(host);
}

static void print_state(unsigned flags, bool busy, char *state)
{
    static const struct {
        unsigned flag;
        const char *word;
    } words[] = {
        {SLURM_CLOUD, "+CLOUD"},
        {SLURM_DRAIN, "+DRAIN"},
        {SLURM_FAIL, "+FAIL"},
        {SLURM_INVALID_REG, "+INVALID_REG"},
        {SLURM_MAINTENANCE, "+MAINTENANCE"},
        {SLURM_REBOOT, "+REBOOT_REQUESTED"},
        {SLURM_POWERING_UP, "+POWERING_UP"},
        {SLURM_POWERING_DOWN, "+POWERING_DOWN"},
        {SLURM_POWERED_DOWN, "+POWERED_DOWN"},
        {SLURM_NOT_RESPONDING, "+NOT_RESPONDING"},
    };
    state = stpcpy(state, flags & SLURM_DOWN ? "DOWN" : busy ? "MIXED" : "IDLE");
    for (size_t i = 0; i < LENGTH(words); i++)
        if (flags & words[i].flag)
            state = stpcpy(state, words[i].word);
}

static void serve(struct call *call)
{
    bool mishap = chance(world.mishaps);
    call->served = true;
    if (world.slurm_down) {
        call->error = "Unable to contact slurm controller";
    } else if (!call->update_done) {
        call->error = mishap ? "Socket timed out" : NULL;
        for (size_t i = 0; i < HOSTS; i++)
            if (call->update.hosts >> i & 1)
                call->records[i] = world.hosts[i].record;
    } else {
        /* slurmctld takes updates in order, however late. */
        bool may_be_late = !late.hosts;
        slurm_land_late(false);
        EACH_HOST (host)
            if (call->update.owner == POLICY && host->record.owner == POLICY)
                call->update.repeats |= 1U << (host - world.hosts);
        call->error = mishap ? "Socket timed out" : NULL;
        if (mishap && may_be_late && chance(50))
            late = call->update;
        else if (!land(&call->update, call->update.hosts & (mishap ? pick(1 << HOSTS) : ~0U)))
            call->error = "Invalid node state specified";
    }
}

static void answer_read(struct call *call)
{
    struct slurm_row rows[HOSTS];
    char states[HOSTS][160];
    size_t count = 0;
    for (size_t i = 0; !call->error && i < HOSTS; i++) {
        struct host *host = &world.hosts[i];
        if (!(call->update.hosts >> i & 1))
            continue;
        print_state(call->records[i].flags, host->busy, states[i]);
        rows[count++] = (struct slurm_row){host->name,
                                           states[i],
                                           call->records[i].reason,
                                           .reason_user = call->records[i].reason_user,
                                           .reason_time = call->records[i].reason_time,
                                           .partitions = i < SMALL_START ? "big"
                                                         : i < BIG_END   ? "small,big"
                                                                         : "small",
                                           .address = host->name};
        if (call->update.sent_at >= host->seen_at) {
            host->seen = call->records[i];
            host->seen_at = call->update.sent_at;
        }
    }
    answering = call->error ? 0 : call->update.sent_at;
    call->read_done(&(struct slurm_rows){rows, count}, call->whole, call->error, call->owner);
    answering = 0;
    totals.reads++;
}

static void answer(size_t index)
{
    AUTO_FREE struct call *call = calls.items[index];
    memmove(calls.items + index, calls.items + index + 1,
            (--calls.count - index) * sizeof(struct call *));
    world.now++;
    if (call->read_done) {
        answer_read(call);
        return;
    }
    if (call->start_done) {
        call->start_done(call->error ? 0 : world.slurm_started_at / SECOND * SECOND);
        return;
    }
    /* The aggregator has to take an update's success as its newest knowledge. */
    EACH_HOST (host)
        if (call->update.hosts >> (host - world.hosts) & 1)
            host->seen_at = world.now;
    call->update_done(call->error, call->owner);
}

/* Calls are served in order, and their answers come back in any. */
bool slurm_progress(void)
{
    if (!calls.count)
        return false;
    size_t index = pick((unsigned)calls.count);
    while (index && !calls.items[index - 1]->served)
        index--;
    struct call *call = calls.items[index];
    if (!call->served)
        serve(call);
    else if (!call->whole || !chance(4 * world.mishaps)) /* the whole table is slow to come */
        answer(index);
    return true;
}

void slurm_abandon_calls(void)
{
    while (calls.count) {
        if (!calls.items[0]->served && chance(50))
            serve(calls.items[0]);
        calls.items[0]->error = "killed";
        answer(0);
    }
    free(calls.items);
    memset(&calls, 0, sizeof calls);
}

static bool drains(const struct update *update, const struct host *host)
{
    return update->hosts >> (host - world.hosts) & 1 && update->verb == VERB_DRAIN &&
           update->owner == POLICY;
}

size_t slurm_drains_under_way(const struct host *host)
{
    size_t count = drains(&late, host);
    vec_each (call, &calls)
        count += !(*call)->served && drains(&(*call)->update, host);
    return count;
}

static struct call *begin_call(void *owner)
{
    REQUIRE(NULL, calls.count < MAX_CALLS, "calls to Slurm pile up");
    struct call *call = must(malloc(sizeof *call));
    memset(call, 0, offsetof(struct call, records));
    call->owner = owner;
    call->update.sent_at = world.now;
    vec_push(&calls, call);
    return call;
}

static void read_nodes(struct context *unused, const struct nodes *nodes, slurm_read_done *done,
                       void *owner)
{
    struct call *call = begin_call(owner);
    call->read_done = done;
    call->whole = !nodes;
    call->update.hosts = nodes ? 0 : (1U << HOSTS) - 1;
    for (size_t i = 0; nodes && i < nodes->count; i++)
        call->update.hosts |= 1U << (host_of(nodes->items[i]) - world.hosts);
}

static void update_nodes(struct context *unused, const struct nodes *nodes, const char *state,
                         const char *reason, slurm_update_done *done, void *owner)
{
    struct call *call = begin_call(owner);
    struct update *update = &call->update;
    call->update_done = done;
    update->owner = world.ordering ? ORDER : POLICY;
    update->verb = !state                      ? VERB_SET_REASON
                   : text_is(state, "DRAIN")   ? VERB_DRAIN
                   : text_is(state, "UNDRAIN") ? VERB_UNDRAIN
                   : text_is(state, "REBOOT")  ? VERB_REBOOT
                                               : VERB_RESUME;
    text_copy(update->reason, sizeof update->reason, reason ?: "");
    if (world.killed)
        return;
    vec_each (node, nodes) {
        rules_on_update(host_of(*node), update->verb, update->reason, answering);
        update->hosts |= 1U << (host_of(*node) - world.hosts);
    }
    world.updated_at = world.now;
    world.killed = chance(world.mishaps / 4);
}

void model_reboot(struct context *, const struct nodes *, slurm_update_done *,
                  void *) __asm__("__wrap_slurm_reboot");
void model_reboot(struct context *unused, const struct nodes *nodes, slurm_update_done *done,
                  void *owner)
{
    update_nodes(unused, nodes, "REBOOT", NULL, done, owner);
}

static void ask_start(struct context *unused, slurm_start_done *done)
{
    begin_call(NULL)->start_done = done;
}

const struct slurm_backend slurm_model = {read_nodes, update_nodes, ask_start};
