/* Munge credentials that vouch for a session's keys. Slurm sends root's credentials under the
 * same munge key, so each payload names this protocol and its own purpose. These calls block. */
#pragma once

#include "proto/session.h"

struct vouch {
    Shealth__Offer__Purpose purpose;
    uint8_t caller_key[KEY_SIZE], answer_key[KEY_SIZE];
    uint64_t counter;
    int ttl; /* for credential_make(): AuthInfo's, or 0 */
    /* Set by credential_read(). */
    uid_t uid;
    int64_t skew; /* the sender's clock minus ours */
};

enum credential_status {
    CREDENTIAL_GOOD,
    CREDENTIAL_WRONG_KEY,
    CREDENTIAL_WRONG_CLOCK, /* vouch is filled in: authentic, but maybe not fresh */
    CREDENTIAL_NO_MUNGED,   /* our own munged failed, which says nothing about the sender */
    CREDENTIAL_BAD,
};

/* The caller frees the result, which is NULL on failure. */
char *credential_make(const char *munge_socket, const struct vouch *vouch, struct err *err);
/* Set vouch->purpose to the one expected. */
enum credential_status credential_read(const char *munge_socket, const char *credential,
                                       struct vouch *vouch, struct err *err);
/* A test that costs munged nothing. */
bool credential_is_plausible(const char *credential);
