#include "aggregator/api/reply.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/text.h"

enum { PIECE_SIZE = 65536 };

static void send_piece(struct reply *reply, bool last)
{
    reply->caller->write(reply->caller->owner, reply->text, reply->length, last);
    reply->length = 0;
}

static int append(const char *bytes, size_t size, void *owner)
{
    struct reply *reply = owner;
    for (size_t taken = 0; size; bytes += taken, size -= taken) {
        taken = MIN(size, PIECE_SIZE - reply->length);
        memcpy(reply->text + reply->length, bytes, taken);
        reply->length += taken;
        if (reply->length == PIECE_SIZE)
            send_piece(reply, false);
    }
    return 0;
}

struct reply reply_begin(const struct caller *caller, const char *list_name)
{
    struct reply reply = {caller, xcalloc(PIECE_SIZE, 1)};
    text_format(reply.text, PIECE_SIZE, "{\"%s\":[", list_name);
    reply.length = strlen(reply.text);
    return reply;
}

void reply_add(struct reply *reply, json_t *item)
{
    append(",", reply->items++ > 0, reply);
    json_dump_callback(must(item), append, reply, JSON_COMPACT);
    json_decref(item);
}

void reply_end(struct reply *reply, json_t *rest)
{
    append("],", 2, reply);
    json_dump_callback(must(rest), append, reply, JSON_COMPACT | JSON_EMBED);
    append("}", 1, reply);
    send_piece(reply, true);
    json_decref(rest);
    free(reply->text);
}

void reply_with_text(const struct caller *caller, const char *json)
{
    size_t left = strlen(json);
    for (; left > PIECE_SIZE; json += PIECE_SIZE, left -= PIECE_SIZE)
        caller->write(caller->owner, json, PIECE_SIZE, false);
    caller->write(caller->owner, json, left, true);
}
