#include "tests/unit/simulation/world.h"

#include <sys/param.h>

#include "aggregator/core/policy.h"
#include "aggregator/store/sql.h"
#include "common/text.h"

enum {
    REBOOT_OR_POWER = SLURM_REBOOT | SLURM_POWERING_UP | SLURM_POWERING_DOWN | SLURM_POWERED_DOWN,
    TRACE_LINES = 512,
};

static struct {
    int64_t at;
    const struct host *host;
    const char *what;
    char detail[96];
} lines[TRACE_LINES];
static size_t traced;

void trace(const struct host *host, const char *what, const char *detail)
{
    __auto_type line = &lines[traced++ % TRACE_LINES];
    line->at = world.now;
    line->host = host;
    line->what = what;
    strncpy(line->detail, detail, sizeof line->detail - 1);
}

void broken(const struct host *host, const char *rule)
{
    for (size_t i = traced - MIN(traced, TRACE_LINES); i < traced; i++) {
        __auto_type line = &lines[i % TRACE_LINES];
        if (!host || !line->host || line->host == host)
            print_message("%9.3f %-2s %s %s\n", (double)(line->at - world.now) / SECOND,
                          line->host ? line->host->name : "", line->what, line->detail);
    }
    struct explanation words = {""};
    if (host && host->node) {
        policy_review(context->fleet, world.now);
        explain(context->fleet, host->node, world.now, &words);
    }
    fail_msg("SEED=%llu: %s: %s (Slurm's reason is '%s'; the action is '%s')",
             (unsigned long long)world.seed, host ? host->name : "the cluster", rule,
             host ? host->record.reason : "", words.code);
}

static bool is_muted(const struct host *host, enum check_id kind)
{
    return host->seen.flags & SLURM_MAINTENANCE ||
           (world.mutes[kind].until > world.now &&
            world.mutes[kind].hosts >> (host - world.hosts) & 1);
}

static bool is_reporting(const struct host *host)
{
    return host->node->contact.live;
}

static bool is_automatic(const struct host *host)
{
    return host->record.flags & SLURM_DRAIN && host->record.owner == POLICY && !host->ordered;
}

/* A fault that no other node has can be nothing but this node's own. */
static bool fails_alone(const struct host *host, enum check_id kind)
{
    bool alone = true;
    EACH_HOST (other)
        alone &= other == host || !host_fails(other, kind);
    return alone || kind == DISK || world.settings.drain_in_incident;
}

/* The file server alone is at fault, and any other node would have said so. */
static bool could_have_known(const struct host *host)
{
    const struct slot *slot = &host->slots[MOUNT];
    if (world.settings.drain_in_incident || !world.server_down ||
        slot->told_since <= world.server_changed_at)
        return false;
    bool witness = false;
    EACH_HOST (other)
        witness |= other != host && other->connected;
    return world.now - slot->told_since < world.settings.grace ||
           (witness && world.contact_lost_at < world.server_changed_at);
}

static long room_in(const struct host *host, size_t first, size_t end, size_t budget)
{
    long room = (long)budget;
    for (const struct host *other = world.hosts + first; other < world.hosts + end; other++)
        room -= other != host &&
                (is_automatic(other) || (!other->ordered && slurm_drains_under_way(other)));
    return host < world.hosts + first || host >= world.hosts + end ? HOSTS : room;
}

/* How many more may be drained in every partition of this host. */
static long room_for(const struct host *host)
{
    return MIN(room_in(host, 0, BIG_END, world.big_budget),
               room_in(host, SMALL_START, HOSTS, world.small_budget));
}

static bool is_protected(unsigned flags)
{
    return flags & (SLURM_DOWN | REBOOT_OR_POWER) ||
           (flags & SLURM_CLOUD && !world.settings.drain_cloud);
}

static void judge_drain(struct host *host)
{
    REQUIRE(host, !(host->seen.flags & (SLURM_DRAIN | SLURM_FAIL)), "a drain is overwritten");
    REQUIRE(host, !is_protected(host->seen.flags), "drained while down, busy or in the cloud");
    REQUIRE(host, is_reporting(host), "drained in silence");
    REQUIRE(host, room_for(host) > 0, "drained beyond the budget");
    bool confirmed = false, unmuted = false, own = false;
    for (enum check_id kind = 0; kind < KINDS; kind++) {
        bool cause = host->slots[kind].told_confirmed;
        confirmed |= cause;
        unmuted |= cause = cause && !is_muted(host, kind);
        own |= cause && !(kind == MOUNT && could_have_known(host));
    }
    REQUIRE(host, confirmed, "drained with no failure that is certain or has outlasted Grace");
    REQUIRE(host, unmuted, "drained for a muted check");
    REQUIRE(host, own, "drained for the file server's fault");
    host->ordered = false;
    totals.drains++;
}

static void require_recovery(const struct host *host)
{
    REQUIRE(host, is_reporting(host), "resumed in silence");
    int64_t healthy_from = 0;
    for (enum check_id kind = 0; kind < KINDS; kind++) {
        const struct slot *slot = &host->slots[kind];
        bool counts = !is_muted(host, kind);
        REQUIRE(host, !counts || slot->told <= HEALTH_WARN, "resumed without passing");
        if (counts && slot->muted_at < slot->told_failing_at - HOUR)
            healthy_from = MAX(healthy_from, slot->told_failing_at);
    }
    for (enum check_id kind = 0; kind < KINDS; kind++)
        REQUIRE(host,
                !host->slots[kind].probed_at ||
                    host->slots[kind].probed_at >= healthy_from + world.settings.resume_delay,
                "resumed with no probe after ResumeDelay");
}

static void judge_lift(const struct host *host, enum verb verb)
{
    unsigned flags = host->seen.flags;
    REQUIRE(host, flags & SLURM_DRAIN, "resumed though not drained");
    REQUIRE(host, !(flags & SLURM_INVALID_REG), "asks for what Slurm must refuse");
    REQUIRE(host, (verb == VERB_RESUME) == !!(flags & SLURM_DOWN), "RESUME is for DOWN alone");
    REQUIRE(host,
            verb == VERB_UNDRAIN || (world.return_to_service && !(flags & SLURM_NOT_RESPONDING)),
            "DOWN is lifted too soon, or against ReturnToService=0");
    totals.lifts++;
    if (verb == VERB_UNDRAIN && (flags & REBOOT_OR_POWER) == SLURM_POWERED_DOWN)
        return;
    REQUIRE(host, !(flags & REBOOT_OR_POWER), "resumed during a reboot or a change of power");
    require_recovery(host);
}

void rules_on_update(struct host *host, enum verb verb, const char *reason, int64_t read_at)
{
    REQUIRE(host, read_at && host->seen_at >= read_at, "changed without a fresh read");
    REQUIRE(host,
            verb_lifts(verb) || verb == VERB_REBOOT ||
                (text_after(reason, "shealth: ") && host->claimed),
            "changed before the intent was journalled");
    if (world.is_story) {
        outcomes_on_update(host, verb);
        return;
    }
    if (world.ordering)
        return;
    REQUIRE(host, world.settings.enforce, "changed in observe mode");
    REQUIRE(host, world.paused_until <= world.now, "changed during a pause");
    if (verb == VERB_DRAIN) {
        judge_drain(host);
        return;
    }
    REQUIRE(host, host->seen.owner == POLICY || host->seen.owner == UNCLEAR,
            "someone else's drain is changed");
    if (verb == VERB_SET_REASON)
        totals.new_reasons++;
    else
        judge_lift(host, verb);
}

void rules_on_step(void)
{
    size_t big = 0, small_alone = 0;
    if (world.is_story)
        return;
    EACH_HOST (host) {
        *(host - world.hosts < BIG_END ? &big : &small_alone) += is_automatic(host);
        for (enum check_id kind = 0; kind < KINDS; kind++)
            if (is_muted(host, kind))
                host->slots[kind].muted_at = world.now;
        if (!world.running || world.killed)
            continue;
        const struct claim *claim = host->node->claim;
        REQUIRE(host, !is_automatic(host) || (claim && !claim->observed_only), "ownership is lost");
    }
    REQUIRE(NULL, big <= world.big_budget && small_alone <= world.small_budget,
            "the budget is exceeded");
}

static void require_drain_or_excuse(const struct host *host, enum check_id kind)
{
    bool shared = kind == MOUNT && world.server_down && !world.settings.drain_in_incident;
    bool for_space = kind == DISK && !host->slots[kind].certain;
    long room = room_for(host) - (for_space && world.big_budget == 4); /* a quarter is kept */
    EACH_HOST (other) /* the aggregator may count these as its own */
        room -= other->record.owner == UNCLEAR || (other->record.owner == POLICY && other->ordered);
    REQUIRE(host,
            host->record.flags & (SLURM_DRAIN | SLURM_FAIL) || is_protected(host->record.flags) ||
                shared || !fails_alone(host, kind) || room <= 0,
            "it fails, and nothing stands against a drain");
}

static void require_return_or_excuse(const struct host *host)
{
    const struct node *node = host->node;
    REQUIRE(host,
            (node->decision.standing == STANDING_FLAPPING && host->drains >= MAX_STRIKES) ||
                (host->record.flags & SLURM_DOWN && !world.return_to_service),
            "it is healthy, and still drained");
}

void rules_on_rest(void)
{
    static const char *const subjects[KINDS] = {"disk ", "slurmd ", "mount ", "gpu ", "site "};
    REQUIRE(NULL, world.now - world.updated_at >= 2 * MINUTE, "the changes never end");
    EACH_HOST (host) {
        bool healthy = true, fails = false, reason_is_true = false;
        for (enum check_id kind = 0; kind < KINDS; kind++) {
            healthy &= !host_fails(host, kind) && host->slots[kind].fault != HEALTH_UNKNOWN;
            if (!host_fails(host, kind))
                continue;
            fails = true;
            reason_is_true |= strstr(host->record.reason, subjects[kind]) != NULL;
            require_drain_or_excuse(host, kind);
        }
        if (is_automatic(host) && healthy)
            require_return_or_excuse(host);
        if (is_automatic(host) && fails && !(host->record.flags & SLURM_DOWN))
            REQUIRE(host, reason_is_true, "the reason names no failure");
    }
}

static void follow_history(const struct event *event, void *owner)
{
    if (!event->node || !text_list_has("drain,resume,release", event->kind))
        return;
    const struct host *host = host_of(fleet_find(context->fleet, event->node));
    bool *drained = (bool *)owner + (host - world.hosts), drains = text_is(event->kind, "drain");
    REQUIRE(host, !text_is(event->by, "shealth") || drains != *drained,
            "the history has lost or repeated a change");
    *drained = drains;
}

void rules_on_history(void)
{
    bool drained[HOSTS] = {0};
    CLEANUP(sql_close) struct sql sql;
    struct err err;
    REQUIRE(NULL,
            sql_open(&sql, "", 0, &err) == 0 &&
                history_events(&sql, &(struct history_filter){.limit = INT64_MAX}, follow_history,
                               drained, &err) == 0,
            err.text);
    EACH_HOST (host)
        REQUIRE(host, drained[host - world.hosts] || !is_automatic(host),
                "the history lacks its drain");
}
