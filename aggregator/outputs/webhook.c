/* Messages for a chat, in the form that Slack and Mattermost both accept. Events gather for a
 * while, and those that differ only in their node become one line. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/outputs/notify.h"
#include "common/text.h"

#define GATHER SECOND
#define MAX_GAP (30 * SECOND) /* between messages */
enum { MAX_LINES = 20, MAX_LIST = 200, MAX_CLUSTER_NAME = 100 };
/* Slack cuts a text at 4,000 characters. MAX_TEXT leaves room for the closing lines, and one line
 * fits even if each of its characters needs an escape. */
enum { MAX_TEXT = 3900, MAX_LINE = 650 };

struct line {
    const char *kind;
    char *text, *by;
    struct strings nodes;
};

static void forget_message(void);
static struct outlet outlet = {"webhook", "WebhookUrlFile", "", forget_message, forget_message};

static struct {
    VEC(struct line) lines;
    size_t left_out;
    int64_t due_at, sent_at;
    bool goes_on;    /* the last message had no room for all lines */
    json_t *message; /* kept until it has been delivered, or refused for good */
} pending;

static void forget_message(void)
{
    json_decref(pending.message);
    pending.message = NULL;
    pending.sent_at = clock_steady();
}

static bool is_news(const struct event *event)
{
    if (text_is(event->kind, "controller"))
        return !text_is(event->check, outlet.name);
    /* An incident speaks for its nodes. */
    return text_is(event->kind, "incident") ||
           (!event->incident &&
            text_list_has("drain,resume,would-drain,hold,pause,unpause,reboot,reclaim",
                          event->kind)) ||
           (text_is(event->kind, "test") && text_is(event->status, "fail"));
}

static size_t summary_length(const char *text)
{
    const char *detail = strstr(text, " (");
    return detail ? (size_t)(detail - text) : strlen(text);
}

static struct line *line_for(const struct event *event)
{
    size_t length = summary_length(event->text);
    vec_each (line, &pending.lines) {
        if (!event->node || !line->nodes.count || !text_is(line->kind, event->kind) ||
            !text_is(line->by, event->by) || summary_length(line->text) != length ||
            strncmp(line->text, event->text, length) != 0)
            continue;
        if (!text_is(line->text, event->text))
            line->text[length] = '\0';
        return line;
    }
    /* An incident is never left out. */
    if (pending.lines.count >= (text_is(event->kind, "incident") ? 2 * MAX_LINES : MAX_LINES))
        return NULL;
    vec_push(&pending.lines, (struct line){event->kind, xstrdup(event->text),
                                           event->by ? xstrdup(event->by) : NULL});
    return &pending.lines.items[pending.lines.count - 1];
}

void webhook_note(const struct event *event)
{
    if (!is_news(event) || !outlet_is_configured(&outlet))
        return;
    pending.due_at = pending.lines.count ? pending.due_at : event->at + GATHER;
    struct line *line = line_for(event);
    if (line && event->node && line->nodes.count < MAX_NODES)
        strings_add(&line->nodes, event->node);
    pending.left_out += !line;
}

/* Inside a code block, nothing else can become a link, a mention or markup. */
static void write_as_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        const char *escape = *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                                            : NULL;
        if (escape)
            fputs(escape, out);
        else
            putc(*text == '`' ? '\'' : *text, out);
    }
}

static void write_line(FILE *out, const struct line *line)
{
    AUTO_FREE char *nodes = hostlist_fold(&line->nodes);
    bool by_person = line->by && !text_is(line->by, "shealth");
    AUTO_FREE char *text =
        text_list_has("incident,controller", line->kind)
            ? xstrdup(line->text)
            : xformat("%s%s%.*s%s%s%s: %s", line->kind, *nodes ? " " : "", MAX_LIST, nodes,
                      strlen(nodes) > MAX_LIST ? "..." : "", by_person ? " by " : "",
                      by_person ? line->by : "", line->text);
    if (strlen(text) > MAX_LINE)
        text_copy(text + MAX_LINE - 3, sizeof "...", "...");
    write_as_text(out, text_clean(text));
    putc('\n', out);
}

/* Takes as many lines as fit out of those that are pending. */
static void write_lines(FILE *out)
{
    size_t count = 0;
    for (; count < pending.lines.count; count++) {
        struct line *line = &pending.lines.items[count];
        long start = ftell(out);
        write_line(out, line);
        if (ftell(out) > MAX_TEXT) {
            fseek(out, start, SEEK_SET);
            break;
        }
        strings_free(&line->nodes);
        free(line->text);
        free(line->by);
    }
    pending.lines.count -= count;
    memmove(pending.lines.items, pending.lines.items + count,
            pending.lines.count * sizeof(struct line));
    pending.goes_on = pending.lines.count;
}

static json_t *compose(void)
{
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *cluster = xstrndup(
        slurm_conf_get(&outlet.context->setup->slurm, "ClusterName", "Slurm"), MAX_CLUSTER_NAME);
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    fputs("shealth on ", out);
    write_as_text(out, text_clean(cluster));
    fputs("\n```\n", out);
    write_lines(out);
    if (pending.left_out && !pending.goes_on) {
        fprintf(out, "and %zu more; see 'shealth log'\n", pending.left_out);
        pending.left_out = 0;
    }
    fputs("```", out);
    fclose_at(&out);
    return must(json_pack("{ss%}", "text", text, size));
}

void webhook_start(const struct context *context)
{
    outlet_start(&outlet, context);
}

void webhook_tick(int64_t now)
{
    if (!outlet_is_ready(&outlet, now))
        return;
    int64_t gap = pending.goes_on ? SECOND : MIN(outlet.context->fleet->settings.interval, MAX_GAP);
    if (!pending.message && pending.lines.count &&
        now >= MAX(pending.due_at, pending.sent_at + gap))
        pending.message = compose();
    if (pending.message)
        outlet_post(&outlet, pending.message);
}
