/* What the aggregator itself sees of a node: who calls, with which key and clock, and how lately.
 */
#include "aggregator/core/contact.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"
#include "common/units.h"

enum { SILENT_INTERVALS = 3, SHORT_TEXT_SIZE = 64, MAX_ADDRESS_TEXT = 16384 };

/* Stores text from a node, and returns whether that was a change. */
static bool store(char **owned, const char *text, size_t size)
{
    if (text_is(*owned, text))
        return false;
    char *clean = text ? text_clean(xstrndup(text, size - 1)) : NULL;
    bool changed = !text_is(*owned, clean);
    free(*owned);
    *owned = clean;
    return changed;
}

static void set_live(struct node *node, bool live)
{
    if (node->contact.live == live)
        return;
    node->contact.live = live;
    node->healthy_since = 0;
    vec_each (finding, &node->findings) {
        finding->check->runners += live ? 1 : SIZE_MAX;
        finding->confirmed &= live;
    }
}

void contact_reported(struct fleet *fleet, struct node *node, int64_t now)
{
    struct contact *contact = &node->contact;
    if (contact->silence_recorded)
        fleet_record(
            fleet, (struct event){now, "contact", "ok", node->name, .incident = contact->incident},
            "reporting again");
    fault_release(&contact->silence);
    contact->incident = 0;
    node->unsaved |= contact->silence_recorded;
    contact->heard_at = contact->reported_at = now;
    contact->silence_recorded = contact->said_goodbye = false;
    contact->reach = REACH_UNTRIED;
    xreplace(&contact->unverified, NULL);
    contact->live_since = contact->live ? contact->live_since : now;
    set_live(node, true);
}

/* Each of our own findings extends the node's check of the same type, and obeys its Action and its
 * Mode. */
static const struct finding *extended_by(const struct node *node, const char *check)
{
    AUTO_FREE char *type = xstrndup(check, strcspn(check, ":"));
    return node_finding_named(node, type);
}

void evidence_from_controller(struct fleet *fleet, struct node *node, const char *check,
                              const struct result *result, int64_t asked_at, int64_t now)
{
    Shealth__Result own = SHEALTH__RESULT__INIT;
    const struct finding *local = extended_by(node, check);
    bool softened = result->status == HEALTH_FAIL && (!local || local->warn_only);
    own.mode = local ? local->mode : MODE_UNSET;
    own.status = softened ? HEALTH_WARN : result->status;
    own.summary = (char *)result->summary;
    own.detail = (char *)result->detail;
    own.asked_at = asked_at;
    own.scope = SCOPE_SHARED; /* the fault may be the controller's */
    own.grace = fleet->settings.grace;
    own.timeout = fleet->settings.timeout;
    own.drain_in_incident = fleet->settings.drain_in_incident;
    own.confirmed = result->certain;
    own.warn_only = softened;
    evidence_judged(fleet, node, check, &own, now);
}

static void set_proved(struct fleet *fleet, struct node *node, const char *check,
                       struct result *result, int64_t asked_at, int64_t now)
{
    const struct finding *before = node_finding_named(node, check);
    int64_t since = before && before->status == HEALTH_FAIL ? before->since : now;
    result->certain = now - since >= fleet->settings.grace;
    evidence_from_controller(fleet, node, check, result, asked_at, now);
}

void evidence_proof(struct fleet *fleet, struct node *node, enum credential_status status,
                    int64_t skew, int64_t asked_at, int64_t now)
{
    struct result key = {0}, clock = {0};
    if (status == CREDENTIAL_WRONG_KEY)
        result_set(&key, HEALTH_FAIL, "munge key wrong", "the controller rejects its credentials");
    result_set(&key, HEALTH_OK, "munge key matches", "%s", "");
    set_proved(fleet, node, CHECK_KEY, &key, asked_at, now);
    if (status == CREDENTIAL_WRONG_KEY)
        return;
    node->contact.skew = skew;
    bool refused = status == CREDENTIAL_WRONG_CLOCK;
    if (refused || imaxabs(skew) >= SKEW_WARNING)
        result_set(&clock, refused ? HEALTH_FAIL : HEALTH_WARN,
                   refused ? "clock wrong" : "clock off", "%s %s the controller%s",
                   units_duration(imaxabs(skew)).text, skew > 0 ? "ahead of" : "behind",
                   refused ? "; munge refuses that" : "");
    result_set(&clock, HEALTH_OK, "clock agrees", "%s", "");
    set_proved(fleet, node, CHECK_CLOCK, &clock, asked_at, now);
}

static void warn_if(struct fleet *fleet, struct node *node, const char *check,
                    const struct result *difference, int64_t now)
{
    if (difference->status == HEALTH_OK)
        evidence_withdraw(fleet, node, check, now);
    else
        evidence_from_controller(fleet, node, check, difference, now, now);
}

static void compare(struct fleet *fleet, struct node *node, const Shealth__Identity *identity,
                    const struct reference *reference, int64_t now)
{
    struct result conf = {0}, user = {0}, own = {0};
    if (node->contact.lacks_config)
        result_set(&own, HEALTH_WARN, "shealth.conf missing", "the controller's has checks");
    else if (reference->shealth_conf_digest && identity->shealth_conf_digest &&
             identity->shealth_conf_digest != reference->shealth_conf_digest)
        result_set(&own, HEALTH_WARN, "shealth.conf differs",
                   "its checks or their times are not those that the aggregator has read");
    warn_if(fleet, node, CHECK_SHEALTH_CONF, &own, now);
    if (identity->slurm_conf_digest != reference->slurm_conf_digest)
        result_set(&conf, HEALTH_WARN, "slurm.conf differs", "from the controller's");
    if (identity->slurm_uid == (uid_t)-1)
        result_set(&user, HEALTH_WARN, "SlurmUser unknown", "the node has no such user");
    else if (identity->slurm_uid != reference->slurm_uid)
        result_set(&user, HEALTH_WARN, "SlurmUser differs",
                   "uid %u, but %u on the controller, so slurmd will refuse its pings and its "
                   "orders to start and end jobs",
                   identity->slurm_uid, reference->slurm_uid);
    warn_if(fleet, node, CHECK_SLURM_CONF, &conf, now);
    warn_if(fleet, node, CHECK_SLURM_USER, &user, now);
}

static void note_boot(struct fleet *fleet, struct node *node, const char *boot_id, int64_t now)
{
    bool known = node->contact.boot_id;
    if (!store(&node->contact.boot_id, boot_id, SHORT_TEXT_SIZE))
        return;
    node->unsaved = true;
    if (!known)
        return;
    fleet_record(fleet, (struct event){now, "boot", .node = node->name}, "rebooted");
    node->spared_at = 0;
    if (node->claim && node->claim->reboots)
        ownership_note_reboot(node);
    if (node->claim)
        return_test_void(node);
    vec_each (finding, &node->findings) {
        finding->since_boot = true;
        finding->confirmed = false;
        finding->since = now;
        finding->asked_at = 0;
    }
}

bool evidence_identity(struct fleet *fleet, struct node *node, const char *host,
                       const Shealth__Identity *identity, const struct reference *reference,
                       int64_t now)
{
    struct contact *contact = &node->contact;
    int64_t interval = identity->resident ? MIN(MAX(identity->interval, SECOND / 10), DAY)
                                          : fleet->settings.hook_interval;
    if ((contact->live || contact->peer) && !text_is(contact->host, host)) {
        if (!contact->rival)
            fleet_record(fleet, (struct event){now, "contact", "unknown", node->name},
                         "both %s and %s claim this name", contact->host, host);
        xreplace(&contact->rival, host);
        contact->rival_until = now + SILENT_INTERVALS * MAX(interval, SECOND);
        node_changed(node);
        return false;
    }
    if (contact->peer && !identity->resident)
        return true; /* a hook that found its agent too slow: the agent's word stands */
    const struct strings addresses = {identity->addresses, identity->n_addresses};
    AUTO_FREE char *joined = strings_join(&addresses, ",");
    store(&contact->addresses, *joined ? joined : NULL, MAX_ADDRESS_TEXT);
    store(&contact->version, identity->version, SHORT_TEXT_SIZE);
    xreplace(&contact->host, host);
    contact->resident = identity->resident;
    contact->interval = interval;
    node->unsaved |= contact->revision != identity->revision;
    contact->revision = identity->revision;
    contact->lacks_config =
        identity->revision && !identity->shealth_conf_digest && reference->has_checks;
    note_boot(fleet, node, identity->boot_id, now);
    if (!identity->resident) /* only an agent's port is judged, so this could never pass again */
        evidence_withdraw(fleet, node, CHECK_OUTSIDE, now);
    compare(fleet, node, identity, reference, now);
    return true;
}

void evidence_unverified(struct fleet *fleet, struct node *node, const char *cause, int64_t now)
{
    const struct settings *settings = &fleet->settings;
    if (node->contact.live)
        return;
    /* Anyone can cause this, so only the first of a run goes into the history. */
    if (!node->contact.unverified)
        fleet_record(fleet, (struct event){now, "contact", "unknown", node->name}, "unverified: %s",
                     cause);
    store(&node->contact.unverified, cause, DETAIL_SIZE);
    node->contact.unverified_until =
        now + SILENT_INTERVALS * MAX(MAX(settings->interval, settings->hook_interval), SECOND);
}

void evidence_lost(struct node *node)
{
    set_live(node, false);
    node->rechecked_at = node->port_probe.due_at = node->port_probe.failing_since = 0;
    node->contact.test_asked = false;
    node->contact.running_test = 0;
    vec_each (finding, &node->findings)
        finding->asked_at = finding->asking = 0;
}

void evidence_session(struct node *node, struct peer *peer)
{
    node->contact.peer = peer;
    evidence_lost(node);
}

void evidence_heartbeat(struct node *node, int64_t now)
{
    if (node->contact.live)
        node->contact.heard_at = now;
}

void evidence_goodbye(struct node *node)
{
    node->contact.said_goodbye = true;
}

static void age_node(struct fleet *fleet, struct node *node, int64_t now)
{
    struct contact *contact = &node->contact;
    if (contact->unverified && now >= contact->unverified_until)
        xreplace(&contact->unverified, NULL);
    if (contact->rival && now >= contact->rival_until) {
        xreplace(&contact->rival, NULL);
        node_changed(node);
    }
    int64_t patience = SILENT_INTERVALS * MAX(contact->interval, SECOND);
    if (!contact->heard_at || contact->silence_recorded ||
        now - MAX(contact->heard_at, fleet->listening_since) < patience)
        return;
    evidence_lost(node);
    contact->silence_recorded = node->unsaved = true;
    fleet_record(fleet, (struct event){now, "contact", status_name(node_status(node)), node->name},
                 contact->said_goodbye ? "the agent was stopped" : "no longer reporting");
}

void evidence_age(struct fleet *fleet, int64_t now)
{
    vec_each (node, &fleet->nodes)
        age_node(fleet, *node, now);
}
