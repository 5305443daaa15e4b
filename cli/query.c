#include "cli/query.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/period.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/units.h"
#include "proto/channel.h"

#define QUERY_TIMEOUT (15 * SECOND)
#define RETRY_DELAY (SECOND / 5)
#define COMMAND_TIMEOUT (3 * MINUTE) /* it waits for nodes and for Slurm */

const char *text_field(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

int64_t number_field(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool flag_field(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* A long command says what it waits for, and each time gains more time. */
static int collect(struct channel *channel, int64_t timeout, FILE *text, struct err *err)
{
    AUTO_FREE char *shown = NULL;
    for (;;) {
        AUTO_MESSAGE Shealth__Envelope *envelope = channel_receive(channel, err);
        if (!envelope)
            return -1;
        if (envelope->body_case != SHEALTH__ENVELOPE__BODY_REPLY)
            continue;
        if (*envelope->reply->progress) {
            channel->deadline = clock_steady() + timeout;
            if (!text_is(shown, envelope->reply->progress))
                log_info("%s", envelope->reply->progress);
            xreplace(&shown, envelope->reply->progress);
        }
        if (envelope->reply->json.len)
            fwrite(envelope->reply->json.data, 1, envelope->reply->json.len, text);
        if (envelope->reply->last)
            return fflush(text);
    }
}

/* Leaves out the local socket once a standby has answered there. */
static int dial(struct channel *channel, const struct setup *setup, struct err *err)
{
    void (*before)(int) = signal(SIGPIPE, SIG_IGN); /* for libmunge */
    int status = !channel->standby && channel_dial_local(channel, setup, NULL, err) == 0
                     ? 0
                     : channel_dial(channel, setup, NULL, err);
    signal(SIGPIPE, before);
    return status;
}

static json_t *ask(struct channel *channel, const struct setup *setup, Shealth__Request *request,
                   int64_t began, int64_t timeout, struct err *err)
{
    if (dial(channel, setup, err) < 0)
        return NULL;
    channel->deadline = began + timeout;
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    AUTO_FCLOSE FILE *stream = must(open_memstream(&text, &size));
    /* If this fails, there may be a refusal to read that says why. */
    channel_send(channel, ENVELOPE(REQUEST, request, request), err);
    if (collect(channel, timeout, stream, err) < 0) {
        if (clock_steady() >= channel->deadline)
            err_wrap(err, "the aggregator");
        return NULL;
    }
    json_error_t error;
    json_t *reply = json_loadb(text, size, 0, &error);
    if (!reply)
        err_set(err, "the aggregator's reply is not JSON: %s", error.text);
    return reply;
}

/* A script that asks about each node in turn soon calls faster than the aggregator allows. Such a
 * refusal comes before anything is done. */
json_t *query(const struct setup *setup, Shealth__Request *request, int64_t timeout,
              struct query_failure *failure)
{
    int64_t began = clock_steady();
    for (bool standby_here = false;;) {
        AUTO_CHANNEL struct channel channel = {
            .fd = -1, .deadline = began + MIN(timeout, QUERY_TIMEOUT), .standby = standby_here};
        json_t *reply = ask(&channel, setup, request, began, timeout, &failure->err);
        failure->cause = channel.impostor                        ? QUERY_IMPOSTOR
                         : channel.refused && !channel.try_again ? QUERY_REFUSED
                                                                 : QUERY_UNANSWERED;
        if (reply || !channel.try_again ||
            clock_steady() - began >= MIN(timeout, QUERY_TIMEOUT) / 2)
            return reply;
        if (channel.standby && !standby_here)
            standby_here = true;
        else
            poll(NULL, 0, RETRY_DELAY);
    }
}

static int parse_option(const char *name, const char *text, enum unit unit, double most,
                        double *number, struct err *err)
{
    if (text && units_parse(text, unit, number, err) < 0)
        return err_wrap(err, "--%s", name);
    if (text && (*number < 1 || *number > most))
        return err_set(err, "--%s: '%.40s' is out of range", name, text);
    return 0;
}

static int fill_in(Shealth__Request *request, const struct invocation *invocation, struct err *err)
{
    double duration = 0, incident = 0;
    const double century = 36500.0 * DAY;
    struct period period;
    int64_t now = clock_wall();
    if (period_read(invocation, now, &period, err) < 0 ||
        parse_option("for", invocation->duration, UNIT_DURATION, century, &duration, err) < 0 ||
        parse_option("incident", invocation->incident, UNIT_COUNT, INT32_MAX, &incident, err) < 0)
        return -1;
    request->duration = (int64_t)duration ?: request->duration;
    /* An age is left to the aggregator's clock. The first release knows only ages. */
    request->until = period.until;
    request->since = period.age ? 0 : period.since;
    if (period.since)
        request->duration = period.age ?: now - period.since;
    else if (period.until && request->duration) /* the default length, up to then */
        request->since = MAX(period.until - request->duration, 1);
    request->incident = (uint32_t)incident;
    request->check = (char *)invocation->check ?: request->check;
    request->text = (char *)invocation->message ?: "";
    request->force = invocation->force != NULL;
    request->until_healthy = invocation->until_healthy != NULL;
    request->would = invocation->would != NULL;
    request->yes = invocation->yes != NULL;
    request->person = getenv("SUDO_USER") ?: "";
    return 0;
}

json_t *query_command(const struct invocation *invocation, Shealth__Request *request,
                      size_t first_node)
{
    /* A mistake in the file must not keep anyone from seeing the cluster, or from pausing. */
    AUTO_SETUP struct setup *setup = setup_view(invocation->config);
    vec_each (problem, &setup->config.problems)
        log_line(setup->config_unreadable ? "error: " : "warning: ", "%s", *problem);
    if (setup->config_unreadable)
        return NULL;
    const struct strings lists = {invocation->arguments + first_node,
                                  invocation->argument_count - first_node};
    AUTO_FREE char *nodes = strings_join(&lists, ",");
    request->has_nodes = lists.count > 0;
    request->nodes = nodes;
    bool waits = text_list_has("recheck,drain,resume", request->command);
    struct query_failure failure;
    json_t *reply =
        fill_in(request, invocation, &failure.err) < 0 || hostlist_count(nodes, &failure.err) < 0
            ? NULL
            : query(setup, request, waits ? COMMAND_TIMEOUT : QUERY_TIMEOUT, &failure);
    request->nodes = NULL;
    if (!reply)
        log_error("%s", failure.err.text);
    return reply;
}
