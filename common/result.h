/* What one probe found. Plain data, since it crosses from a worker process to the agent. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* The numbers are `shealth check`'s exit codes, and go over the wire. */
enum health { HEALTH_OK, HEALTH_WARN, HEALTH_FAIL, HEALTH_UNKNOWN };

/* What else may be the cause of a failure. These numbers go over the wire too. */
enum scope {
    SCOPE_NODE,       /* many nodes failing alike are an incident */
    SCOPE_SHARED,     /* likewise, and other nodes give a second opinion before a drain */
    SCOPE_LOCAL_DISK, /* never an incident: only the budget limits the drains */
};

/* Mode= on a check or a partition. These numbers go over the wire too. */
enum mode { MODE_UNSET, MODE_OBSERVE, MODE_ENFORCE };

enum { SUMMARY_SIZE = 128, DETAIL_SIZE = 320, PRINTED_SIZE = 4096 };

struct result {
    enum health status;
    enum scope scope; /* preset from the check's type */
    bool certain;     /* a failure that will not pass by itself: it does not wait out Grace */
    bool consumable;  /* jobs use this up, so the drain does not count as flapping */
    bool latched;     /* it fails for a past event alone, which `shealth resume` forgets */
    bool put_off;     /* it did not run, since jobs do */
    char summary[SUMMARY_SIZE]; /* subject first, and steady while the numbers change */
    char detail[DETAIL_SIZE];
    char relies_on[SUMMARY_SIZE]; /* "file server nas1": names what an incident's nodes share */
    char peers[DETAIL_SIZE];      /* a host list of nodes that may be at fault instead */

    /* For the agent alone. */
    bool skipped;    /* a quick look found nothing wrong; the previous result stands */
    bool reload;     /* the configuration has changed */
    pid_t watch_pid; /* probe again as soon as this process ends */
    /* Of a command: its performance data or, if it is a test of return, its last lines. Of dns:
     * the peers' addresses. */
    char printed[PRINTED_SIZE];
};

/* Records a finding unless a worse one is there: fail, then unknown, warn, ok. Of two equally
 * bad findings the first stands. Returns whether it was recorded. */
bool result_set(struct result *result, enum health status, const char *summary,
                const char *detail_format, ...) PRINTF(4, 5);
/* A failure that drains at once. It outranks one that may pass. */
bool result_certain(struct result *result, const char *summary, const char *detail_format, ...)
    PRINTF(3, 4);

/* Formats a summary in place: result_set(result, HEALTH_FAIL, SUMMARY("%s full", path), ...) */
#define SUMMARY(...) result_summary((char[SUMMARY_SIZE]){0}, __VA_ARGS__)
const char *result_summary(char *buffer, const char *format, ...) PRINTF(2, 3);

const char *health_name(enum health health);
enum health health_worse(enum health a, enum health b);
