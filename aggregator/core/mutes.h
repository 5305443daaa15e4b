/* A mute keeps a check from draining for a time, and the pause stops all automatic changes. Each
 * node knows the mutes that name it, so a decision looks at no others. */
#pragma once

#include "aggregator/core/fleet.h"
#include "common/err.h"

/* The mute that covers this check on this node, or NULL. */
const struct mute *mutes_find(const struct fleet *fleet, const struct node *node,
                              const char *check);

/* A person's command. */
struct mute_command {
    const char *check;         /* NULL for the pause */
    const struct nodes *nodes; /* NULL for all */
    const char *by, *why;
    int64_t duration; /* 0 for no end */
};
int mutes_begin(struct fleet *fleet, const struct mute_command *command, int64_t now,
                struct err *err);
int mutes_end(struct fleet *fleet, const struct mute_command *command, int64_t now,
              struct err *err);

/* Adds a copy, with no line in the history, in place of one for the same check and nodes. */
void mutes_add(struct fleet *fleet, const struct mute *mute);
void mutes_expire(struct fleet *fleet, int64_t now);
void mutes_free(struct fleet *fleet);

struct mute *mute_copy(const struct mute *mute);
void mute_free(struct mute *mute);

/* Like mutes_find(), but a maintenance reservation is not one. */
const struct mute *mutes_find_personal(const struct fleet *fleet, const struct node *node,
                                       const char *check);
