/* This node can resolve the names that slurmd needs. Any slurmd may have to forward to any other,
 * and when it cannot resolve one, Slurm blames that one. */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/checks/checks.h"
#include "common/clock.h"
#include "common/net.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum { SAMPLE_SIZE = 8, MAX_CANDIDATES = 64 };

struct memory {
    size_t turn;
    /* Peers that did not resolve are tried every round, so that the warning holds still. */
    size_t unresolved[SAMPLE_SIZE], unresolved_count;
    char pending[HOST_NAME_SIZE]; /* being resolved; still set if the probe was killed */
    char slow[HOST_NAME_SIZE];    /* hung an earlier probe, and may not hang the next */
    char resolver[SUMMARY_SIZE];
    char disputed[HOST_NAME_SIZE]; /* a peer whose address here the aggregator has found wrong */
};

struct survey {
    const struct probe *probe;
    struct memory *memory;
    size_t names, resolved, timeouts, peers, peers_failed;
    struct result *result;
    struct strings unresolved; /* node names */
    int last_error;
};

struct lookup {
    const char *host;
    union address address;
    int code;
};

static void look_up(void *data)
{
    struct lookup *lookup = data;
    lookup->code = net_resolve(lookup->host, 0, &lookup->address);
}

static bool is_not_found(int code)
{
    return code == EAI_NONAME || code == EAI_NODATA;
}

static struct lookup resolve(struct survey *survey, const char *host)
{
    struct memory *memory = survey->memory;
    struct lookup lookup = {.host = host, .code = EAI_AGAIN};
    text_copy(memory->pending, sizeof memory->pending, host);
    if (!text_is(host, memory->slow))
        look_up(&lookup);
    else if (process_call(look_up, &lookup, sizeof lookup, survey->probe->check->timeout / 2))
        *memory->slow = '\0';
    *memory->pending = '\0';
    survey->names++;
    survey->resolved += lookup.code == 0;
    survey->timeouts += lookup.code != 0 && !is_not_found(lookup.code);
    survey->last_error = lookup.code ?: survey->last_error;
    return lookup;
}

static void survey_self(struct survey *survey, struct result *result)
{
    const struct slurm_node *node = &survey->probe->setup->node;
    if (net_is_numeric(node->address))
        return;
    struct lookup own = resolve(survey, node->address);
    if (own.code != 0)
        strings_add(&survey->unresolved, node->name);
    else if (net_is_loopback(&own.address) && !text_is(node->address, "localhost"))
        result_set(result, HEALTH_WARN, "dns: own name is loopback", "%s is %s; see /etc/hosts",
                   node->address, net_text(&own.address).text);
}

/* Returns whether any controller can be found. */
static bool survey_controllers(struct survey *survey, struct result *result)
{
    const struct slurm_conf *slurm = &survey->probe->setup->slurm;
    bool any = !slurm->controllers.count;
    vec_each (controller, &slurm->controllers) {
        int code =
            net_is_numeric(controller->address) ? 0 : resolve(survey, controller->address).code;
        any |= code == 0;
        if (code != 0)
            result_set(result, HEALTH_WARN, SUMMARY("dns: cannot resolve %s", controller->name),
                       "controller %s: %s", controller->address, gai_strerror(code));
    }
    return any;
}

static bool needs_a_record(const struct setup *setup, const struct slurm_node *peer)
{
    AUTO_FREE char *state = slurm_record_get(&setup->slurm, peer->record, "State");
    return !text_is(peer->address, setup->node.address) && !net_is_numeric(peer->address) &&
           !text_list_has("FUTURE,CLOUD,EXTERNAL", state ?: "");
}

/* Only the aggregator knows what the addresses should be. */
static void note_address(struct survey *survey, const char *peer, const struct lookup *lookup)
{
    text_append(survey->result->printed, PRINTED_SIZE, "%s=%s ", peer,
                lookup->code ? "" : net_text(&lookup->address).text);
}

void dns_keep_in_sample(void *memory, const char *peer)
{
    text_copy(((struct memory *)memory)->disputed, HOST_NAME_SIZE, peer);
}

static void survey_disputed(struct survey *survey)
{
    const struct setup *setup = survey->probe->setup;
    char name[HOST_NAME_SIZE];
    text_copy(name, sizeof name, survey->memory->disputed);
    if (!*name)
        return;
    struct slurm_node peer;
    slurm_conf_node_named(&setup->slurm, name, &peer);
    struct lookup lookup = {.code = EAI_NONAME};
    if (peer.record && needs_a_record(setup, &peer))
        lookup = resolve(survey, peer.address);
    note_address(survey, name, &lookup);
}

static void survey_peer(struct survey *survey, size_t position, bool sampled)
{
    const struct setup *setup = survey->probe->setup;
    struct memory *memory = survey->memory;
    struct slurm_node peer;
    slurm_conf_node_at(&setup->slurm, position, &peer);
    if (!needs_a_record(setup, &peer))
        return;
    bool known = strings_have(&survey->unresolved, peer.name);
    if (known && !sampled)
        return;
    const struct lookup lookup = resolve(survey, peer.address);
    bool failed = lookup.code != 0;
    note_address(survey, peer.name, &lookup);
    survey->peers += sampled;
    survey->peers_failed += sampled && failed;
    if (failed && !known) {
        strings_add(&survey->unresolved, peer.name);
        if (memory->unresolved_count < SAMPLE_SIZE)
            memory->unresolved[memory->unresolved_count++] = position;
    }
}

/* The sample strides across the cluster, so that one rack without records is no broken resolver. */
static void survey_peers(struct survey *survey)
{
    struct memory *memory = survey->memory, before = *memory;
    size_t count = survey->probe->setup->slurm.node_count;
    size_t stride = (count + SAMPLE_SIZE - 1) / SAMPLE_SIZE;
    memory->unresolved_count = 0;
    memory->turn++;
    for (size_t i = 0; i < MIN(stride * SAMPLE_SIZE, MAX_CANDIDATES); i++) {
        size_t offset = i % SAMPLE_SIZE * stride + i / SAMPLE_SIZE;
        if (offset < count && survey->peers < SAMPLE_SIZE)
            survey_peer(survey, (memory->turn + offset) % count, true);
    }
    for (size_t i = 0; i < before.unresolved_count; i++)
        if (before.unresolved[i] < count)
            survey_peer(survey, before.unresolved[i], false);
}

static void name_resolver(struct memory *memory)
{
    AUTO_FCLOSE FILE *file = fopen("/etc/resolv.conf", "re");
    char line[256], server[64];
    *memory->resolver = '\0';
    while (file && !*memory->resolver && fgets(line, sizeof line, file))
        if (sscanf(line, " nameserver %63s", server) == 1)
            text_format(memory->resolver, sizeof memory->resolver, "resolver %s", server);
}

static void judge(const struct survey *survey, bool controller_found, struct result *result)
{
    AUTO_FREE char *unresolved = hostlist_fold(&survey->unresolved);
    bool not_found = is_not_found(survey->last_error);
    const char *cause = not_found ? "not found" : "the resolver is silent or refuses";
    bool most_peers_failed = survey->peers_failed >= 2 && survey->peers_failed * 2 > survey->peers;
    bool broken = !controller_found || (survey->names >= 2 && !survey->resolved) ||
                  (survey->timeouts >= 2 && survey->unresolved.count >= 2);
    if (broken || most_peers_failed)
        result_set(result, HEALTH_FAIL, not_found ? "dns: names not found" : "dns timeout",
                   "%s%s%s: %s", controller_found ? "" : "the controller",
                   !controller_found && *unresolved ? ", " : "", unresolved, cause);
    bool blames_peers = survey->unresolved.count &&
                        (result->status == HEALTH_FAIL ||
                         result_set(result, HEALTH_WARN,
                                    SUMMARY("dns: cannot resolve %s", unresolved), "%s", cause));
    if (blames_peers && !broken && strlen(unresolved) < sizeof result->peers)
        text_copy(result->peers, sizeof result->peers, unresolved);
    result_set(result, HEALTH_OK, "names resolve", "%zu name%s tried", survey->names,
               text_plural(survey->names));
}

static void probe_dns(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    struct survey survey = {.probe = probe, .memory = memory, .result = result};
    if (!memory->turn)
        memory->turn = text_spread((uint64_t)clock_wall(), probe->setup->node.name);
    if (*memory->pending)
        text_copy(memory->slow, sizeof memory->slow, memory->pending);
    name_resolver(memory);
    survey_self(&survey, result);
    bool controller_found = survey_controllers(&survey, result);
    survey_peers(&survey);
    judge(&survey, controller_found, result);
    survey_disputed(&survey);
    text_copy(result->relies_on, sizeof result->relies_on, memory->resolver);
    strings_free(&survey.unresolved);
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    const struct memory *memory = probe->memory;
    result_set(result, HEALTH_FAIL, "dns timeout", "no answer for %s, last asking for %.*s",
               units_duration(waited).text, HOST_NAME_SIZE, memory->pending);
    text_copy(result->relies_on, sizeof result->relies_on, memory->resolver);
}

const struct prober dns_prober = {
    .type = &check_dns,
    .probe = probe_dns,
    .timed_out = timed_out,
    .memory_size = sizeof(struct memory),
};
