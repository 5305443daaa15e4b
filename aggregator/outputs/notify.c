#include "aggregator/outputs/notify.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/text.h"

#define POST_TIMEOUT (10 * SECOND)
#define MAX_BACKOFF (5 * MINUTE)
#define MAX_RETRY_AFTER HOUR
enum {
    MAX_REPLY = 4096,
    MAX_ERROR_WORD = 40,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_TOO_MANY_REQUESTS = 429
};

bool outlet_is_configured(const struct outlet *outlet)
{
    return config_text(&outlet->context->setup->config, outlet->key);
}

bool outlet_is_ready(const struct outlet *outlet, int64_t now)
{
    if (!outlet_is_configured(outlet))
        context_notice(outlet->context, outlet->name, HEALTH_OK, "no longer used", "%s", "");
    return outlet_is_configured(outlet) && !outlet->posting && now >= outlet->retry_at;
}

/* Slack names the cause in one word. Other text may repeat the URL. */
static bool is_error_word(const struct http_reply *reply)
{
    return reply->size && reply->size <= MAX_ERROR_WORD &&
           strspn(reply->body, "abcdefghijklmnopqrstuvwxyz_") == reply->size;
}

static void on_failure(struct outlet *outlet, const struct http_reply *reply)
{
    int64_t backoff = MIN(SECOND << MIN(outlet->failures, 10), MAX_BACKOFF);
    outlet->retry_at = clock_steady() + MAX(backoff, MIN(reply->retry_after, MAX_RETRY_AFTER));
    outlet->failures++;
    bool dropped = outlet->refused && reply->status / 100 == 4 &&
                   reply->status != HTTP_REQUEST_TIMEOUT && reply->status != HTTP_TOO_MANY_REQUESTS;
    context_notice(outlet->context, outlet->name, HEALTH_WARN,
                   dropped ? SUMMARY("the %s refused a message, which is dropped", outlet->name)
                           : SUMMARY("cannot notify the %s; still trying", outlet->name),
                   "%s%s%s", reply->error, is_error_word(reply) ? ": " : "",
                   is_error_word(reply) ? reply->body : "");
    if (dropped)
        outlet->refused();
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct outlet *outlet = owner;
    outlet->posting = false;
    if (outlet->context->stopping)
        return;
    if (reply->error) {
        on_failure(outlet, reply);
        return;
    }
    outlet->failures = 0;
    context_notice(outlet->context, outlet->name, HEALTH_OK,
                   SUMMARY("the %s is notified", outlet->name), "%s", "");
    outlet->delivered();
}

static int put_base_first(const char *base, char **url, struct strings *headers, struct err *err)
{
    (void)headers;
    if (strncasecmp(base, "http://", 7) != 0 && strncasecmp(base, "https://", 8) != 0)
        return err_set(err, "it does not hold an http:// or https:// URL");
    AUTO_FREE char *path = *url;
    *url = xformat("%s%s", base, path + (*path && base[strlen(base) - 1] == '/'));
    return 0;
}

void outlet_start(struct outlet *outlet, const struct context *context)
{
    outlet->context = context;
    outlet->client = (struct http_client){
        .max_running = 1, .max_reply = MAX_REPLY, .cuts_reply = true, .use_secret = put_base_first};
}

void outlet_post(struct outlet *outlet, const json_t *body)
{
    outlet->posting = true;
    http_send(outlet->context,
              &(struct http_call){
                  &outlet->client, outlet->path,
                  .secret_file = config_text(&outlet->context->setup->config, outlet->key),
                  .body = body, .timeout = POST_TIMEOUT, .done = on_reply, .owner = outlet});
}
