#include "aggregator/outputs/notify.h"

#include <string.h>
#include <sys/param.h>

#include "aggregator/control/http.h"
#include "common/text.h"

#define POST_TIMEOUT (10 * SECOND)
#define MAX_BACKOFF (5 * MINUTE)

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

static void conclude(struct outlet *outlet, const char *error)
{
    outlet->posting = false;
    if (outlet->context->stopping)
        return;
    if (error) {
        outlet->retry_at = clock_steady() + MIN(SECOND << MIN(outlet->failures, 10), MAX_BACKOFF);
        outlet->failures++;
        context_notice(outlet->context, outlet->name, HEALTH_WARN,
                       SUMMARY("cannot notify the %s; still trying", outlet->name), "%s", error);
        return;
    }
    outlet->failures = 0;
    context_notice(outlet->context, outlet->name, HEALTH_OK,
                   SUMMARY("the %s is notified", outlet->name), "%s", "");
    outlet->delivered();
}

static void on_reply(const struct http_reply *reply, void *outlet)
{
    conclude(outlet, reply->error);
}

void outlet_post(struct outlet *outlet, const json_t *body)
{
    struct err err;
    const char *file = config_text(&outlet->context->setup->config, outlet->key);
    AUTO_FREE char *base = http_read_secret(file, &err);
    bool is_http =
        base && (strncasecmp(base, "http://", 7) == 0 || strncasecmp(base, "https://", 8) == 0);
    if (base && !is_http)
        err_set(&err, "%s does not hold an http:// or https:// URL", file);
    if (!is_http) {
        conclude(outlet, err.text);
        return;
    }
    bool ends_in_slash = *outlet->path && base[strlen(base) - 1] == '/';
    AUTO_FREE char *url = xformat("%s%s", base, outlet->path + ends_in_slash);
    outlet->posting = true;
    http_send(outlet->context, &(struct http_call){url, .body = body, .timeout = POST_TIMEOUT,
                                                   .done = on_reply, .owner = outlet});
}
