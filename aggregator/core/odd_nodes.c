#include "aggregator/core/odd_nodes.h"

#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/measurements.h"
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

enum { WITNESSES = 3 };

struct finding_name {
    char text[CHECK_NAME_SIZE];
};

static struct finding_name name_for(const struct measured *measured)
{
    struct finding_name name;
    text_format(name.text, sizeof name.text, CHECK_OUTLIER "%s",
                text_after(measured->check, "command:") ?: measured->check);
    return name;
}

/* The first, not the worst: noise must not change the drain's Reason. */
static const struct reading *first_odd(const struct measured *measured)
{
    for (size_t i = 0; i < measured->count; i++)
        if (reading_is_odd(measured, &measured->readings[i]))
            return &measured->readings[i];
    return NULL;
}

static bool has_peers(const struct measured *measured)
{
    for (size_t i = 0; i < measured->count; i++)
        if (measured->readings[i].series->norm.peers >= MIN_PEERS)
            return true;
    return false;
}

static void describe_odd(const struct measured *measured, const struct reading *odd,
                         struct result *result)
{
    const struct series *series = odd->series;
    char device[32] = "";
    if (odd->device != NO_DEVICE)
        text_format(device, sizeof device, " on device %d", odd->device);
    result_set(result, measured->on_outlier == ON_OUTLIER_DRAIN ? HEALTH_FAIL : HEALTH_WARN,
               SUMMARY("%s worse than its peers", series->name), "%s%s, usual %s among %zu",
               outlier_amount(odd->value, series->unit).text, device,
               outlier_amount(series->norm.usual, series->unit).text, series->norm.peers);
    result->certain = measured->at > measured->odd_since && series->usual_at > measured->odd_since;
}

static void set_finding(struct fleet *fleet, struct node *node, const struct measured *measured,
                        const struct result *result, int64_t now)
{
    Shealth__Result own = SHEALTH__RESULT__INIT;
    own.name = (char[CHECK_NAME_SIZE]){0};
    text_copy(own.name, CHECK_NAME_SIZE, name_for(measured).text);
    own.status = result->status;
    own.summary = (char *)result->summary;
    own.detail = (char *)result->detail;
    own.confirmed = result->certain;
    own.warn_only = measured->on_outlier != ON_OUTLIER_DRAIN;
    own.drain_in_incident = fleet->settings.drain_in_incident;
    own.asked_at = now;
    evidence_judged(fleet, node, own.name, &own, now);
}

static void judge(struct fleet *fleet, struct node *node, struct measured *measured, int64_t now)
{
    const struct finding_name name = name_for(measured);
    const struct finding *before = node_finding_named(node, name.text);
    bool keeps_it_out = node->claim && text_is(node->claim->check, name.text);
    bool warm = fleet->warm && fleet->comparison.warm; /* the first to connect are no sample */
    const struct reading *odd = warm ? first_odd(measured) : NULL;
    struct result result;
    measured->odd_since = odd ? measured->odd_since ?: now : 0;
    if (odd) {
        result = (struct result){0};
        describe_odd(measured, odd, &result);
    } else if (warm && has_peers(measured)) {
        for (size_t i = 0; i < measured->count; i++) {
            struct series *series = measured->readings[i].series;
            series->usual_at = MAX(series->usual_at, measured->at);
        }
        if (before && before->status == HEALTH_OK)
            return;
        result = (struct result){.summary = "like its peers"};
    } else if (keeps_it_out && (warm || !before || before->status == HEALTH_OK)) {
        result = (struct result){0};
        result_set(&result, HEALTH_UNKNOWN, "not compared with its peers", "%s",
                   measured->count ? "fewer than five have measured" : "it has not measured yet");
    } else {
        if (warm && before)
            evidence_withdraw(fleet, node, name.text, now);
        return;
    }
    set_finding(fleet, node, measured, &result, now);
}

static bool is_still_compared(const struct node *node, const struct finding *finding)
{
    vec_each (measured, &node->profile.measured)
        if (measured->on_outlier != ON_OUTLIER_OFF &&
            text_is(name_for(measured).text, finding->check->name))
            return true;
    return false;
}

void odd_nodes_judge(struct fleet *fleet, struct node *node, int64_t now)
{
    vec_each (measured, &node->profile.measured)
        if (measured->on_outlier != ON_OUTLIER_OFF)
            judge(fleet, node, measured, now);
    for (size_t i = node->findings.count; i-- > 0;) {
        const struct finding *finding = &node->findings.items[i];
        if (finding->check->origin == ORIGIN_PEERS && !is_still_compared(node, finding))
            evidence_withdraw(fleet, node, finding->check->name, now);
    }
}

static bool may_witness(const struct node *node, const struct series *series)
{
    vec_each (measured, &node->profile.measured)
        for (size_t i = 0; i < measured->count; i++)
            if (measured->readings[i].series == series)
                return !measured->odd_since && node->contact.live && node->contact.resident;
    return false;
}

/* Others each time, since a peer that runs a job may put the check off. */
static void ask_witnesses(struct fleet *fleet, struct series *series, int64_t now)
{
    series->asked_at = now;
    for (size_t tried = 0, asked = 0; tried < fleet->nodes.count && asked < WITNESSES; tried++) {
        struct node *node = fleet->nodes.items[series->next_witness++ % fleet->nodes.count];
        struct finding *finding = node_finding_named(node, series->check);
        if (!finding || !may_witness(node, series))
            continue;
        if (finding->asked_at >= finding->asking)
            policy_ask(fleet, node, finding, now, now);
        asked++;
    }
}

void odd_nodes_ask(struct fleet *fleet, struct node *node, int64_t now)
{
    if (!node->contact.live || node->claim || ownership_is_theirs(node))
        return;
    int64_t long_ago = now - fleet->settings.interval;
    vec_each (measured, &node->profile.measured) {
        const struct reading *odd = measured->odd_since ? first_odd(measured) : NULL;
        const struct finding *failure = node_finding_named(node, name_for(measured).text);
        struct finding *source = node_finding_named(node, measured->check);
        if (!odd || !failure || !source || !policy_counts(fleet, node, failure))
            continue;
        bool repeated = measured->at > measured->odd_since;
        if (!repeated && source->asked_at >= source->asking &&
            source->asking < MAX(measured->odd_since, long_ago))
            policy_ask(fleet, node, source, now, now);
        if (odd->series->usual_at <= measured->odd_since && odd->series->asked_at < long_ago)
            ask_witnesses(fleet, odd->series, now);
    }
}
