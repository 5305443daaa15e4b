#include "common/slurm/state.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/text.h"

#define REASON_INDENT "          " /* of its second line */

unsigned slurm_state_flags(const char *state)
{
    static const struct {
        const char *word;
        enum slurm_flag flag;
    } words[] = {
        {"DOWN", SLURM_DOWN},
        {"ALLOCATED", SLURM_ALLOCATED},
        {"MIXED", SLURM_ALLOCATED},
        {"FUTURE", SLURM_FUTURE},
        {"DRAIN", SLURM_DRAIN},
        {"FAIL", SLURM_FAIL},
        {"NOT_RESPONDING", SLURM_NOT_RESPONDING},
        {"INVALID_REG", SLURM_INVALID_REG},
        {"MAINTENANCE", SLURM_MAINTENANCE},
        {"CLOUD", SLURM_CLOUD},
        {"COMPLETING", SLURM_COMPLETING},
        {"REBOOT_REQUESTED", SLURM_REBOOT},
        {"REBOOT_ISSUED", SLURM_REBOOT},
        {"POWER_DOWN", SLURM_POWER_PENDING},
        {"POWER_DOWN_ASAP", SLURM_POWER_PENDING},
        {"POWER_DOWN_FORCE", SLURM_POWER_PENDING},
        {"POWER_UP", SLURM_POWER_PENDING},
        {"POWERING_UP", SLURM_POWERING_UP},
        {"POWERING_DOWN", SLURM_POWERING_DOWN},
        {"POWERED_DOWN", SLURM_POWERED_DOWN},
    };
    unsigned flags = 0;
    while (*(state += strspn(state, "+*"))) {
        size_t length = strcspn(state, "+*");
        for (size_t i = 0; i < LENGTH(words); i++)
            if (strncasecmp(state, words[i].word, length) == 0 && !words[i].word[length])
                flags |= words[i].flag;
        state += length;
    }
    return flags;
}

static const char *first_word(char *text)
{
    *strchrnul(text, ' ') = '\0';
    return text;
}

/* "TEXT [user@time]" */
static void parse_reason(char *text, struct slurm_row *row)
{
    char *bracket = strrchr(text = text_trim(text), '['), *at = strrchr(text, '@');
    if (bracket && bracket > text && bracket[-1] == ' ' && at > bracket && strchr(at, ']')) {
        bracket[-1] = *at = '\0';
        row->reason_user = bracket + 1;
        row->reason_time = (int64_t)(uint32_t)strtoul(at + 1, NULL, 10) * SECOND;
    }
    row->reason = text_trim(text);
}

char *slurm_reason_in_one_line(char *reason)
{
    char *to = reason;
    for (char *rest = reason, *line; (line = strsep(&rest, "\n"));) {
        size_t length = strlen(line = text_trim(line));
        if (length && to > reason)
            *to++ = ' ';
        to = (char *)memmove(to, line, length) + length;
    }
    *to = '\0';
    return reason;
}

/* The line lies after the Reason and its user, and its indent leaves room to move both. */
static void continue_reason(struct slurm_row *row, char *line)
{
    AUTO_FREE char *user = row->reason_user ? xstrdup(row->reason_user) : NULL;
    char *end = strchr(row->reason, '\0');
    size_t size = strlen(line = text_trim(line)) + 1;
    *end++ = ' ';
    memmove(end, line, size);
    if (user)
        row->reason_user = memcpy(end + size, user, strlen(user) + 1);
}

/* Returns false once free text begins, after which no line can be trusted. */
static bool parse_field(char *line, struct slurm_row *row)
{
    char *value = strchr(line, '=');
    if (!value)
        return true;
    value++;
    if (text_after(line, "State=") && !*row->state) {
        row->state = first_word(value);
    } else if (text_after(line, "Partitions=") && !row->partitions) {
        row->partitions = first_word(value);
    } else if (text_after(line, "NodeAddr=") && !row->address) {
        const char *port = strstr(value, " Port=");
        row->port = port ? (uint16_t)strtoul(port + strlen(" Port="), NULL, 10) : 0;
        row->address = first_word(value);
    } else if (text_after(line, "Reason=")) {
        parse_reason(value, row);
        return false;
    }
    return !text_after(line, "Comment=") && !text_after(line, "Extra=");
}

bool slurm_scontrol_line_matters(const char *line)
{
    static const char *const starts[] = {
        "NodeName=",  "   State=",   "   Partitions=", "   NodeAddr=",
        "   Reason=", "   Comment=", "   Extra=",      REASON_INDENT};
    for (size_t i = 0; i < LENGTH(starts); i++)
        if (text_after(line, starts[i]))
            return true;
    return false;
}

void slurm_parse_scontrol(char *text, struct slurm_rows *rows)
{
    bool in_record = false, in_reason = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (in_reason && text_after(line, REASON_INDENT)) {
            continue_reason(&rows->items[rows->count - 1], line);
            continue;
        }
        in_reason = in_record && text_after(line, "   Reason=");
        if (text_after(line, "NodeName=")) {
            vec_push(rows, (struct slurm_row){first_word(line + strlen("NodeName=")), "", ""});
            in_record = true;
        } else if (in_record && text_after(line, "   ")) {
            in_record = parse_field(line + 3, &rows->items[rows->count - 1]);
        }
    }
}

void slurm_parse_sinfo(char *text, struct slurm_rows *rows)
{
    for (char *record; (record = strsep(&text, "\x1f"));) {
        char *nodes = text_trim(strsep(&record, "|")), *state = strsep(&record, "|");
        const char *time = strsep(&record, "|"), *user = strsep(&record, "|");
        if (!record || !*nodes)
            continue;
        if (strchr(nodes, '\n')) /* a line before it that is no record */
            nodes = strrchr(nodes, '\n') + 1;
        const char *reason = slurm_reason_in_one_line(record);
        int64_t reason_time = (int64_t)(uint32_t)strtoul(time, NULL, 10) * SECOND;
        vec_push(rows, (struct slurm_row){nodes, state, text_is(reason, "none") ? "" : reason,
                                          reason_time ? user : NULL, reason_time});
    }
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void slurm_repeated_names(const struct slurm_rows *rows, size_t most, struct strings *repeated)
{
    AUTO_FREE const char **names = xcalloc(rows->count + 1, sizeof *names);
    for (size_t i = 0; i < rows->count; i++)
        names[i] = rows->items[i].name;
    qsort(names, rows->count, sizeof *names, by_text);
    for (size_t i = 1; i < rows->count && repeated->count < most; i++)
        if (text_is(names[i], names[i - 1]) && !strings_have(repeated, names[i]))
            strings_add(repeated, names[i]);
}
