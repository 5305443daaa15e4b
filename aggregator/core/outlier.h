/* The rule for the odd one out, which needs no threshold. The aggregator and `shealth diff --csv`
 * both judge by it.
 *
 * Each node stands for its worst device, and is compared with its peers' worst: the worst of eight
 * noisy devices lies well below a typical device on every node. The usual value is the median, and
 * the scatter the median distance from it, so that the odd nodes move neither. */
#pragma once

#include "common/units.h"

enum { MIN_PEERS = 5 }; /* with the node itself */
enum { NO_DEVICE = -1 };

struct norm {
    double usual, scatter;
    size_t peers;
    bool lower_is_better;
};

/* Takes one value for each node, and overwrites them. */
struct norm outlier_norm(double *values, size_t count, bool lower_is_better);
/* Whether the value is worse than usual by more than the tolerance, a percentage, and by more than
 * the scatter explains. Never among fewer than MIN_PEERS. */
bool outlier_is_odd(const struct norm *norm, double value, double tolerance);
/* In percent of the usual value; negative if it is better, and not finite if that is zero. */
double outlier_worse_by(const struct norm *norm, double value);
bool outlier_is_worse(double value, double than, bool lower_is_better);

/* Cuts a final ":N" off a measurement's name, and returns N or NO_DEVICE. */
int outlier_split_device(char *name);
/* Four digits, or the whole number if that has more, and the unit. */
struct short_text outlier_amount(double value, const char *unit);
