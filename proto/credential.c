#include "proto/credential.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/munged.h"
#include "common/text.h"
#include "common/units.h"

#define TAG "shealth"
enum { PROTOCOL_VERSION = 1, MIN_CREDENTIAL = 100 };

char *credential_make(const char *munge_socket, const struct vouch *vouch, struct err *err)
{
    Shealth__Offer offer = SHEALTH__OFFER__INIT;
    offer.tag = TAG;
    offer.version = PROTOCOL_VERSION;
    offer.purpose = vouch->purpose;
    offer.caller_key = (ProtobufCBinaryData){KEY_SIZE, (uint8_t *)vouch->caller_key};
    if (vouch->purpose == SHEALTH__OFFER__PURPOSE__ANSWER)
        offer.answer_key = (ProtobufCBinaryData){KEY_SIZE, (uint8_t *)vouch->answer_key};
    offer.counter = vouch->counter;
    uint8_t payload[MAX_CREDENTIAL];
    /* Never shorter than usual: a node that cannot even report could not be drained for its clock.
     */
    int ttl = vouch->ttl > MUNGED_USUAL_TTL ? vouch->ttl : 0;
    return munged_encode(munge_socket, ttl, payload, shealth__offer__pack(&offer, payload), err);
}

bool credential_is_plausible(const char *credential)
{
    size_t length = strlen(credential);
    return length >= MIN_CREDENTIAL && length < MAX_CREDENTIAL && text_after(credential, "MUNGE:");
}

static bool read_offer(const struct decoded *decoded, struct vouch *vouch)
{
    AUTO_MESSAGE Shealth__Offer *offer =
        decoded->length <= MAX_CREDENTIAL
            ? shealth__offer__unpack(NULL, decoded->length, decoded->payload)
            : NULL;
    bool answers = vouch->purpose == SHEALTH__OFFER__PURPOSE__ANSWER;
    if (!offer || !text_is(offer->tag, TAG) || offer->version < PROTOCOL_VERSION ||
        offer->purpose != vouch->purpose || offer->caller_key.len != KEY_SIZE ||
        offer->answer_key.len != (answers ? KEY_SIZE : 0))
        return false;
    memcpy(vouch->caller_key, offer->caller_key.data, KEY_SIZE);
    if (answers)
        memcpy(vouch->answer_key, offer->answer_key.data, KEY_SIZE);
    vouch->counter = offer->counter;
    vouch->uid = decoded->uid;
    vouch->skew = decoded->skew;
    return true;
}

enum credential_status credential_read(const char *munge_socket, const char *credential,
                                       struct vouch *vouch, struct err *err)
{
    if (!credential_is_plausible(credential)) {
        err_set(err, "not a munge credential");
        return CREDENTIAL_BAD;
    }
    struct decoded decoded;
    munge_err_t code = munged_decode(munge_socket, credential, &decoded, err);
    AUTO_FREE void *payload = decoded.payload;
    bool stale = code == EMUNGE_CRED_EXPIRED || code == EMUNGE_CRED_REWOUND;
    if (code == EMUNGE_SOCKET)
        return CREDENTIAL_NO_MUNGED;
    if (code == EMUNGE_CRED_INVALID) {
        err_set(err, "the munge keys differ");
        return CREDENTIAL_WRONG_KEY;
    }
    if (code != EMUNGE_SUCCESS && !stale)
        return CREDENTIAL_BAD;
    if (!payload || !read_offer(&decoded, vouch)) {
        err_set(err, "the credential was made for something else");
        return CREDENTIAL_BAD;
    }
    if (stale)
        err_set(err, "the sender's clock is %s %s", units_duration(imaxabs(decoded.skew)).text,
                decoded.skew > 0 ? "ahead" : "behind");
    return stale ? CREDENTIAL_WRONG_CLOCK : CREDENTIAL_GOOD;
}
