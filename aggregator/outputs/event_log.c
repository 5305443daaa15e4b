#include "aggregator/outputs/event_log.h"

#include "common/log.h"
#include "common/text.h"

static struct log_ration ration;

/* Actions and cluster-wide events are always logged. What nodes can cause is rationed, since the
 * history has it all. */
void event_log(const struct event *event)
{
    if (text_is(event->kind, "join") ||
        (event->node && text_list_has("check,contact,boot,hold,jobs,files", event->kind) &&
         !log_ration_allows(&ration, event->at)))
        return;
    bool observed = text_after(event->kind, "would-");
    log_info("%s%s%s%s%s%s%s: %s%s", event->node ?: "", event->node ? " " : "", event->kind,
             event->status ? " " : "", event->status ?: "", event->by ? " by " : "",
             event->by ?: "", event->text,
             observed ? "; Mode=enforce in shealth.conf would do it" : "");
}
