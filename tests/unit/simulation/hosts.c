#include "tests/unit/simulation/world.h"

#include "common/text.h"

#define REPROBE_PERIOD (3 * SECOND)
#define TEST_TIME (5 * MINUTE)

const char *const check_names[KINDS] = {"disk:/tmp", "slurmd", "mount:/home", "gpu",
                                        "command:site"};

bool host_fails(const struct host *host, enum check_id kind)
{
    return host->slots[kind].fault == HEALTH_FAIL || (kind == MOUNT && world.server_down);
}

void host_disconnect(struct host *host)
{
    world.contact_lost_at = world.now;
    if (!host->connected)
        return;
    host->connected = false;
    evidence_lost(host->node);
    context->wake();
}

void host_restart_agent(struct host *host)
{
    host_disconnect(host);
    host->frozen = false;
    host->round_at = host->test_ends_at = 0;
    host->test_id = 0;
    for (struct slot *slot = host->slots; slot < host->slots + KINDS; slot++)
        slot->failing_since = slot->asked = slot->answered = slot->probed_at = slot->status =
            slot->confirmed = 0;
}

void host_boot(struct host *host)
{
    trace(host, "boots", "");
    host_restart_agent(host);
    host->powered = true;
    host->boots++;
    if (host->cured_by_reboot)
        host->slots[GPU].fault = HEALTH_OK;
    slurm_note_boot(host);
}

/* Returns whether there is anything to report. */
static bool probe(struct host *host, enum check_id kind)
{
    struct slot *slot = &host->slots[kind];
    const struct slot before = *slot;
    slot->put_off = kind == SITE && host->busy;
    if (!slot->put_off)
        slot->status = host_fails(host, kind) ? HEALTH_FAIL : slot->fault;
    slot->failing_since = slot->status == HEALTH_FAIL ? slot->failing_since ?: world.now : 0;
    slot->confirmed = slot->failing_since &&
                      (slot->certain || (!host->hook_only &&
                                         world.now - slot->failing_since >= world.settings.grace));
    slot->answered = slot->asked;
    slot->probed_at = world.now;
    return slot->status != before.status || slot->confirmed != before.confirmed ||
           slot->answered != before.answered || slot->put_off != before.put_off;
}

static Shealth__Result tell(struct host *host, enum check_id kind)
{
    static const enum scope scopes[KINDS] = {[DISK] = SCOPE_LOCAL_DISK, [MOUNT] = SCOPE_SHARED};
    static char *const summaries[KINDS][2] = {{"disk full", "disk read-only"},
                                              {"slurmd down", "slurmd frozen"},
                                              {"mount hung", "mount gone"},
                                              {"gpu hot", "gpu \"lost\" [0]"},
                                              {"site failed", "site failed"}};
    static char *const details[] = {"", "for 5 s", "for 35 s"};
    struct slot *slot = &host->slots[kind];
    bool fails = slot->status == HEALTH_FAIL, again = fails && slot->told == HEALTH_FAIL;
    if (slot->status != slot->told)
        trace(host, check_names[kind], health_name(slot->status));
    slot->told_since = slot->status == slot->told ? slot->told_since : world.now;
    slot->told_failing_at = fails ? world.now : slot->told_failing_at;
    slot->told = slot->status;
    slot->told_confirmed = slot->confirmed || (host->hook_only && again);

    Shealth__Result result = SHEALTH__RESULT__INIT;
    result.name = (char *)check_names[kind];
    result.status = slot->status;
    result.summary = fails ? summaries[kind][slot->certain] : "no failure";
    result.detail = details[fails ? pick(LENGTH(details)) : 0];
    result.asked_at = slot->answered;
    result.scope = scopes[kind];
    result.grace = world.settings.grace;
    result.timeout = world.settings.timeout;
    result.drain_in_incident = world.settings.drain_in_incident;
    result.confirmed = slot->confirmed;
    result.consumable = kind == DISK && !slot->certain;
    result.put_off = slot->put_off;
    result.reboot = kind == GPU && world.repairs;
    result.interval = world.settings.interval;
    result.failing_for = fails ? world.now - slot->failing_since + 1 : 0;
    result.relies_on = kind == MOUNT ? "file server nas1" : "";
    if (fails && slot->words)
        *(kind == SITE ? &result.detail : &result.summary) = (char *)slot->words;
    return result;
}

static void report(struct host *host)
{
    Shealth__Result results[KINDS], *pointers[KINDS];
    char *misconfigured[KINDS];
    Shealth__Report message = SHEALTH__REPORT__INIT;
    message.results = pointers;
    message.misconfigured = misconfigured;
    for (enum check_id kind = 0; kind < KINDS; kind++) {
        results[kind] = tell(host, kind);
        if (host->slots[kind].mistyped)
            misconfigured[message.n_misconfigured++] = (char *)check_names[kind];
        else
            pointers[message.n_results++] = &results[kind];
    }
    Shealth__ReturnTest test = SHEALTH__RETURN_TEST__INIT;
    test.id = host->test_id;
    test.running = host->test_ends_at != 0;
    test.status = host->latent ? HEALTH_FAIL : HEALTH_OK;
    test.summary = "burn-in";
    message.return_test = world.has_test ? &test : NULL;
    evidence_report(context->fleet, host->node, &message, world.now);
    context->wake();
}

static void call_aggregator(struct host *host)
{
    char boot_id[16];
    text_format(boot_id, sizeof boot_id, "%u", host->boots);
    Shealth__Identity identity = SHEALTH__IDENTITY__INIT;
    identity.resident = !host->hook_only;
    identity.interval = world.settings.interval;
    identity.boot_id = boot_id;
    identity.revision = 1;
    evidence_identity(context->fleet, host->node, host->name, &identity, &(struct reference){0},
                      world.now);
    if (!host->hook_only) {
        trace(host, "connects", "");
        evidence_lost(host->node);
    }
    evidence_proof(context->fleet, host->node, CREDENTIAL_GOOD, 0, world.now, world.now);
    host->connected = !host->hook_only;
    host->proof_asked = 0;
}

bool host_run(struct host *host)
{
    if (!host->powered || host->frozen)
        return false;
    int64_t period = host->hook_only ? world.settings.hook_interval : world.settings.interval;
    bool round = world.now - host->round_at >= period, news = false;
    host->round_at = round ? world.now : host->round_at;
    for (enum check_id kind = 0; kind < KINDS; kind++) {
        const struct slot *slot = &host->slots[kind];
        bool suspect = !host->hook_only && slot->failing_since && !slot->confirmed &&
                       world.now - slot->probed_at >= REPROBE_PERIOD;
        if (round || suspect || slot->asked != slot->answered)
            news |= probe(host, kind);
    }
    if (host->test_ends_at && world.now >= host->test_ends_at) {
        host->test_ends_at = 0;
        news = true;
    }
    if (host->cut_off || !world.running)
        return false;
    if (!host->connected && (round || !host->hook_only)) {
        call_aggregator(host);
        news = true;
    }
    bool proves = host->connected && host->proof_asked;
    if (proves) {
        evidence_proof(context->fleet, host->node, CREDENTIAL_GOOD, 0, host->proof_asked,
                       world.now);
        host->proof_asked = 0;
        context->wake();
    }
    if (news)
        report(host);
    if (news || round)
        host->node->contact.heard_at = world.now;
    return news || proves;
}

void host_ask(struct node *node, const struct fleet_check *check)
{
    struct host *host = host_of(node);
    if (!host->connected || host->cut_off)
        return;
    for (enum check_id kind = 0; kind < KINDS; kind++)
        if (!check || text_is(check->name, check_names[kind]))
            host->slots[kind].asked = world.now;
    if (!check || check->origin == ORIGIN_PROOF)
        host->proof_asked = world.now;
}

void host_ask_to_test(struct node *node, bool stop)
{
    struct host *host = host_of(node);
    if (!host->connected || host->cut_off)
        return;
    REQUIRE(host, stop || (host->record.flags & SLURM_DRAIN && !host->busy),
            "a test of return begins on a node that may have jobs");
    trace(host, "the test", stop ? "is stopped" : "begins");
    host->tests += !stop;
    host->test_id = stop ? 0 : node->claim->test.id;
    host->test_ends_at = stop ? 0 : world.now + TEST_TIME;
}
