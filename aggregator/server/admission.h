/* What a caller may cost before it is known to be a node. Callers that only root can be (a
 * privileged source port, or an administrator on the local socket) have shares of their own, so
 * that ordinary users cannot crowd them out. No I/O. */
#pragma once

#include "common/base.h"

enum { MAX_ORDINARY_GUESTS = 512 };

struct ticket {
    unsigned source;
    bool privileged;
};

/* source is an address or a uid. False if it has too many connections, or calls too often. */
bool admission_enter(struct ticket *ticket, const char *source, bool privileged, int64_t now);
void admission_leave(const struct ticket *ticket);
/* The call was slurmctld's, which must not be slowed however fast its jobs end. */
void admission_refund(const struct ticket *ticket);
/* Whether one more credential may be put to munged for this caller. */
bool admission_may_use_munge(const struct ticket *ticket, int64_t now);
/* Queries by ordinary users share a quarter of the loop's time, and a quarter of the store's. The
 * two are apart so that one long report does not shut everyone out of `status` and the page. */
enum worker { WORKER_LOOP, WORKER_STORE, WORKER_COUNT };
bool admission_may_query(enum worker worker, int64_t now);
void admission_charge_query(enum worker worker, int64_t began, int64_t now);
