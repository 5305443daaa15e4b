#include "aggregator/core/doubt.h"

#include <string.h>

#include "common/config/check.h"
#include "common/text.h"

#define HAS_MISTAKE "the node's shealth.conf has a mistake, and this check may have been skipped"
#define HAS_NO_FILE "the node has no shealth.conf"

/* An agent of release 1.0.0 says so only in words, and not which check it skipped. */
static bool old_agent_has_mistakes(const struct node *node, const Shealth__Report *report)
{
    for (size_t i = 0; !node->contact.revision && i < report->n_results; i++)
        if (text_after(report->results[i]->summary, "shealth.conf has"))
            return true;
    return false;
}

const char *doubt_about_absence(const struct node *node, const Shealth__Report *report)
{
    if (report->n_misconfigured || old_agent_has_mistakes(node, report))
        return HAS_MISTAKE;
    return node->contact.lacks_config ? HAS_NO_FILE : NULL;
}

const char *doubt_about_pass(const struct node *node, const Shealth__Report *report,
                             const Shealth__Result *result)
{
    if (result->put_off || (!node->contact.revision && strstr(result->summary, " put off")))
        return "IdleOnly=yes, and jobs are running";
    for (size_t i = 0; i < report->n_misconfigured; i++)
        if (text_is(report->misconfigured[i], "all") ||
            check_name_matches(report->misconfigured[i], result->name))
            return HAS_MISTAKE;
    /* Such an agent skips every line with a newer key, so only the drain's own cause is doubted. */
    if (text_is(result->name, node->claim->check) && old_agent_has_mistakes(node, report))
        return HAS_MISTAKE;
    return node->contact.lacks_config ? HAS_NO_FILE : NULL;
}
