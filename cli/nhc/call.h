/* One line of nhc.conf that calls a check, and what it becomes. After a refusal the functions
 * here do nothing, so a converter need not test for one. */
#pragma once

#include "cli/nhc/shell.h"
#include "common/config/setup.h"
#include "common/config/types.h"

struct call_option {
    char letter;
    const char *value;
};

struct call {
    const struct setup *site; /* for slurm.conf, if this host has one */
    const struct variables *variables;
    const char *target;
    struct words words;
    size_t first;     /* the words before this one are assignments */
    const char *name; /* that word */
    VEC(struct call_option) options;
    size_t operands; /* the first word after the options */

    struct checks checks;
    struct strings notes;   /* what was left out or changed */
    struct strings missing; /* programs that it runs, and this host lacks */
    struct err refusal;     /* empty unless nothing is carried over */
    const char *difference; /* how every check of this kind differs from NHC's */
    bool warn_only, delegated;
};

typedef void converter(struct call *call);

/* The last value given, "" for a flag, or NULL. */
const char *call_option(const struct call *call, char letter);
bool call_has_option(const struct call *call, const char *letters);
/* NULL if it is absent or empty. */
const char *call_operand(const struct call *call, size_t position);
size_t call_operand_count(const struct call *call);

/* The value of a variable that steers NHC's check, or NULL. If it is set, but not to one known
 * value on all of the line's nodes, the check only warns. */
const char *call_variable(struct call *call, const char *name);

/* Starts a check. The arguments are key, value..., NULL; a NULL value is left unset. */
void call_add(struct call *call, const struct check_type *type, ...) __attribute__((sentinel));
/* Sets a key of the check that was started last. */
void call_set(struct call *call, const char *key, const char *format, ...) PRINTF(3, 4);
/* Sets Contains, or for a negated match Lacks. */
void call_set_match(struct call *call, const char *match);
void call_set_size(struct call *call, const char *key, double bytes);
/* An operand in NHC's units: a bare size is in kB. */
double call_size(struct call *call, const char *text);

void call_note(struct call *call, const char *format, ...) PRINTF(2, 3);
/* For a line that NHC itself never drains for. */
void call_warn_only(struct call *call, const char *cause);
void call_refuse(struct call *call, const char *format, ...) PRINTF(2, 3);
void call_free(struct call *call);
