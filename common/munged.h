/* Calls to the local munged. They block, for 10 s if it is frozen: never call them on an event
 * loop. The process must ignore SIGPIPE. */
#pragma once

#include <munge.h>

#include "common/err.h"

struct decoded {
    void *payload; /* the caller frees it, whatever the result */
    size_t length;
    uid_t uid;
    int64_t skew; /* the sender's clock minus ours; also set for an expired or rewound one */
};

enum { MUNGED_USUAL_TTL = 300 };

/* A credential that the caller frees, or NULL. ttl is in seconds; 0 is munged's default. */
char *munged_encode(const char *socket, int ttl, const void *payload, size_t length,
                    struct err *err);
munge_err_t munged_decode(const char *socket, const char *credential, struct decoded *decoded,
                          struct err *err);
int munged_round_trip(const char *socket, struct err *err);

/* Fails at once if nothing listens on the socket, where libmunge would retry for two seconds. */
int munged_is_listening(const char *socket, struct err *err);
/* The one that libmunge was built with. The caller frees it. */
char *munged_default_socket(void);
/* munged's process, or 0 if this user may not know. */
pid_t munged_pid(const char *socket);
