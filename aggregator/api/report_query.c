/* The report. What it needs of the fleet travels to the store's thread inside the document. */
#include <string.h>
#include <sys/param.h>

#include "aggregator/api/diff.h"
#include "aggregator/api/stored_query.h"
#include "aggregator/core/availability.h"
#include "aggregator/core/service.h"
#include "aggregator/store/downtimes.h"
#include "common/text.h"

static int64_t take_number(json_t *document, const char *key)
{
    int64_t number = json_integer_value(json_object_get(document, key));
    json_object_del(document, key);
    return number;
}

static int answer(struct sql *sql, const struct history_filter *asked, json_t *document,
                  struct err *err)
{
    struct history_filter filter = *asked;
    int64_t now = clock_wall();
    filter.until = MIN(filter.until ?: now, now);
    filter.since = filter.since ? MAX(filter.since, 0) : MAX(filter.until - REPORT_PERIOD, 0);
    if (filter.since >= filter.until)
        return err_set(err, "the period ends before it begins");

    json_t *places = json_object_get(document, "places"), *place = NULL;
    AUTO_OUTAGES struct outages outages = {filter.nodes_json && json_object_size(places) == 1};
    const char *name = NULL;
    json_object_foreach (places, name, place)
        xreplace(&outages_node(&outages, name)->places, json_string_value(place));
    json_object_del(document, "places");
    size_t present = outages.nodes.count;
    int64_t only_ours_until = downtimes_only_ours_until(sql);
    if (downtimes_read(sql, &filter, take_number(document, "tolerance"), &outages, err) < 0)
        return -1;
    outages_join(&outages);
    outages_drop_former(&outages, present, filter.since, filter.until);
    const struct report_scope scope = {filter.since, filter.until, outages.nodes.count,
                                       (enum grouping)take_number(document, "by")};
    json_object_update_new(document, availability_report(&outages, &scope));
    if (only_ours_until > filter.since)
        json_object_set_new(document, "only_ours_until", json_integer(only_ours_until / SECOND));
    return 0;
}

static json_t *places_of(const struct node *node, enum grouping by)
{
    const char *names = by == BY_SWITCH      ? node->leaf_switch
                        : by == BY_PARTITION ? node->slurm.partition_names
                                             : NULL;
    AUTO_FREE char *clean = names ? text_clean(xstrdup(names)) : NULL;
    return json_string(clean) ?: json_null();
}

int query_report(struct request *request, struct err *err)
{
    enum grouping by = BY_CAUSE;
    if (request_hides_outages(request))
        return err_set(err, "PrivateData in slurm.conf hides the nodes' outages from uid %u",
                       request->caller.uid);
    if (availability_grouping(request->fields->by, &by, err) < 0)
        return -1;
    json_t *places = json_object();
    vec_each (node, &request->nodes)
        if (request->selected || !((*node)->slurm.flags & SLURM_FUTURE))
            json_object_set_new(places, (*node)->name, places_of(*node, by));
    json_t *document = json_pack("{so si sI}", "places", places, "by", by, "tolerance",
                                 (json_int_t)service_longest_pause(request->fleet));
    if (request->selected && request->nodes.count == 1)
        diff_describe_node(request->fleet, request->nodes.items[0], document);
    stored_query(request, 0, document, answer);
    return 0;
}
