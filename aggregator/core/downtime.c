#include "aggregator/core/downtime.h"

#include <ctype.h>
#include <string.h>

#include "common/slurm/state.h"
#include "common/text.h"

static const char our_prefix[] = "shealth: ";

static bool begins_with(const char *text, const char *word)
{
    return strncasecmp(text, word, strlen(word)) == 0;
}

/* Only its first word counts: "fan broken, needs maintenance" is a fault. */
static bool says_planned(const char *reason)
{
    static const char *const words[] = {"maint",       "planned",       "scheduled",
                                        "reboot asap", "reboot issued", "reboot requested"};
    reason = text_after(reason, our_prefix) ?: reason;
    for (size_t i = 0; i < LENGTH(words); i++)
        if (begins_with(reason, words[i]))
            return !strstr(reason, "reboot timed out");
    return false;
}

static bool says_power_saving(const char *reason)
{
    return text_is(reason, "Powered down") || text_is(reason, "Powered down after resume") ||
           text_is(reason, "Powered down after SuspendTimeout");
}

/* A Reason that neither a reservation nor a request to reboot explains. A person's may be the
 * purpose of the work, and so may silence: nodes are switched off for maintenance. */
static bool is_fault_despite_plan(unsigned flags, const char *reason)
{
    static const char *const slurms[] = {"Prolog error", "Epilog error", "Kill task failed"};
    if (says_planned(reason))
        return false;
    if (text_after(reason, our_prefix))
        return true;
    if (flags & SLURM_MAINTENANCE)
        return false;
    for (size_t i = 0; i < LENGTH(slurms); i++)
        if (begins_with(reason, slurms[i]))
            return true;
    if (begins_with(reason, "Not responding") || strstr(reason, "reboot timed out"))
        return true;
    /* A request only drains a node. Slurm sets it down when it issues the reboot, and says so. */
    return flags & (SLURM_DOWN | SLURM_FAIL | SLURM_INVALID_REG) && *reason &&
           !strstr(reason, "reboot issued");
}

enum downtime_kind downtime_kind(unsigned flags, const char *reason)
{
    bool out = flags & (SLURM_DOWN | SLURM_DRAIN | SLURM_FAIL | SLURM_INVALID_REG);
    if (flags & SLURM_FUTURE) /* which slurmctld also makes of a node that does not resolve */
        return begins_with(reason, "NO NETWORK ADDRESS") ? DOWNTIME_FAULT : DOWNTIME_NONE;
    if (!out)
        return flags & SLURM_MAINTENANCE ? DOWNTIME_PLANNED : DOWNTIME_NONE;
    if (flags & (SLURM_MAINTENANCE | SLURM_REBOOT))
        return is_fault_despite_plan(flags, reason) ? DOWNTIME_FAULT : DOWNTIME_PLANNED;
    if (flags & SLURM_POWER_PENDING || says_power_saving(reason))
        return DOWNTIME_POWER;
    return says_planned(reason) ? DOWNTIME_PLANNED : DOWNTIME_FAULT;
}

bool downtime_flags(const char *short_state, unsigned *flags)
{
    static const struct {
        const char *start;
        unsigned flags;
    } words[] = {
        {"DOWN", SLURM_DOWN},
        {"DRAIN", SLURM_DRAIN},
        {"DRNG", SLURM_DRAIN},
        {"FAIL", SLURM_FAIL},
        {"INVAL", SLURM_INVALID_REG},
        {"MAINT", SLURM_MAINTENANCE},
        {"BOOT", SLURM_REBOOT | SLURM_DOWN},
        {"REBOOT", SLURM_REBOOT | SLURM_DOWN},
        {"FUT", SLURM_FUTURE},
    };
    static const char *const in_service[] = {"IDLE", "ALLOC", "MIX",  "COMP", "RES", "BLOCK", "PL",
                                             "POW",  "CLOUD", "CANC", "UNK",  "NPC", "?"};
    *flags = (strchr(short_state, '$') ? SLURM_MAINTENANCE : 0) |
             (strpbrk(short_state, "^@") ? SLURM_REBOOT : 0) |
             (strchr(short_state, '!') ? SLURM_POWER_PENDING : 0);
    for (size_t i = 0; i < LENGTH(words); i++)
        if (begins_with(short_state, words[i].start)) {
            *flags |= words[i].flags;
            return true;
        }
    for (size_t i = 0; i < LENGTH(in_service); i++)
        if (begins_with(short_state, in_service[i]))
            return true;
    return false;
}

static void cut_final_brackets(char *text)
{
    int depth = 0;
    for (char *at = strchr(text, '\0'); at-- > text;) {
        depth += (*at == ')') - (*at == '(');
        if (depth <= 0) {
            if (depth == 0 && *at == '(')
                *at = '\0';
            return;
        }
    }
}

void downtime_cause(const char *reason, char cause[CAUSE_SIZE])
{
    static const char *const appended[] = {" : Not responding", " : reboot ", " : ResumeTimeout"};
    text_copy(cause, CAUSE_SIZE, reason);
    for (size_t i = 0; i < LENGTH(appended); i++) {
        char *found = strstr(cause, appended[i]);
        if (found)
            *found = '\0';
    }
    if (text_after(cause, our_prefix))
        cut_final_brackets(cause);
    const char *trimmed = text_trim(text_clean(cause));
    text_copy(cause, CAUSE_SIZE, *trimmed ? trimmed : "no reason given");
}

/* The length of the number at this place of text, or 0. A whole word such as 0x1f, or the 3b of a
 * PCI address, is one too; and so is #, which stands for any. */
static size_t number_at(const char *text, const char *at)
{
    if (at == text || !isalnum((unsigned char)at[-1])) {
        size_t length = begins_with(at, "0x") ? 2 : 0;
        length += strspn(at + length, "0123456789abcdefABCDEF");
        size_t digits = strspn(at, "0123456789");
        if (digits && digits < length && !isalnum((unsigned char)at[length]))
            return length;
    }
    size_t length = strspn(at, "0123456789#");
    while (length && at[length] == '.' && isdigit((unsigned char)at[length + 1]))
        length += 1 + strspn(at + length + 1, "0123456789");
    return length;
}

void downtime_cause_key(const char *cause, char key[CAUSE_SIZE])
{
    for (const char *at = cause; *at;) {
        size_t length = isdigit((unsigned char)*at) || *at == '#' ? number_at(cause, at) : 0;
        *key++ = (char)(length ? '#' : tolower((unsigned char)*at));
        at += length ?: 1;
    }
    *key = '\0';
}

void downtime_cause_widen(char *name, const char *cause)
{
    const char *other = cause;
    for (char *at = name; *at && *other;) {
        size_t length = isdigit((unsigned char)*at) || *at == '#' ? number_at(name, at) : 0;
        size_t other_length = length ? number_at(cause, other) : 0;
        if (length && (length != other_length || strncmp(at, other, length) != 0)) {
            memmove(at + 1, at + length, strlen(at + length) + 1);
            *at = '#';
            length = 1;
        }
        at += length ?: 1;
        other += other_length ?: 1;
    }
}
