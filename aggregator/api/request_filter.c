/* --partition, --status and --check, for the requests that show nodes as they are now. */
#include <stdlib.h>
#include <string.h>

#include "aggregator/api/request.h"
#include "common/text.h"

enum { MAX_STATUS_BYTES = 100, MAX_PARTITION_BYTES = 1000 };

static bool is_in_one_of(const struct node *node, const struct partition *const *wanted,
                         size_t count)
{
    vec_each (partition, &node->slurm.partitions)
        for (size_t i = 0; i < count; i++)
            if (*partition == wanted[i])
                return true;
    return false;
}

static bool is_of_type(const char *check, const char *name_or_type)
{
    const char *rest = text_after(check, name_or_type);
    return rest && (!*rest || *rest == ':');
}

/* "out" is no status, but stands beside them. With a check, that check's status counts. */
static bool has_status(const struct node *node, const Shealth__Request *fields)
{
    bool any = !*fields->status ||
               (node->service.kind != DOWNTIME_NONE && text_list_has(fields->status, "out"));
    if (!*fields->check)
        return any || text_list_has(fields->status, status_name(node_status(node)));
    vec_each (finding, &node->findings)
        if (node->contact.live && is_of_type(finding->check->name, fields->check) &&
            (any || text_list_has(fields->status, health_name(finding_health(finding)))))
            return true;
    return false;
}

static int check_words(const struct fleet *fleet, const Shealth__Request *fields, struct err *err)
{
    if (strlen(fields->status) > MAX_STATUS_BYTES ||
        strlen(fields->partition) > MAX_PARTITION_BYTES)
        return err_set(err,
                       "a list of statuses may have %d bytes at most, and one of partitions %d",
                       MAX_STATUS_BYTES, MAX_PARTITION_BYTES);
    AUTO_STRINGS struct strings statuses = {0}, partitions = {0};
    strings_split(&statuses, fields->status, ", ");
    strings_split(&partitions, fields->partition, ", ");
    vec_each (word, &statuses) {
        enum status status = 0;
        while (status < STATUS_COUNT && !text_list_has(*word, status_name(status)))
            status++;
        if (status == STATUS_COUNT && !text_list_has("out", *word))
            return err_set(
                err, "'%.40s' is not ok, warn, fail, unknown, silent, off, unmonitored or out",
                *word);
    }
    vec_each (word, &partitions) {
        bool known = false;
        vec_each (partition, &fleet->partitions)
            known |= text_list_has(*word, (*partition)->name);
        if (!known)
            return err_set(err, "Slurm has no partition named %.80s", *word);
    }
    bool known = !*fields->check;
    vec_each (check, &fleet->checks)
        known |= is_of_type((*check)->name, fields->check);
    return known ? 0 : err_set(err, "no node runs a check named %.80s", fields->check);
}

int request_filter(struct request *request, struct err *err)
{
    const Shealth__Request *fields = request->fields;
    size_t kept = 0;
    if (check_words(request->fleet, fields, err) < 0)
        return -1;
    VEC(const struct partition *) wanted = {0};
    vec_each (partition, &request->fleet->partitions)
        if (text_list_has(fields->partition, (*partition)->name))
            vec_push(&wanted, *partition);
    vec_each (node, &request->nodes)
        if ((!*fields->partition || is_in_one_of(*node, wanted.items, wanted.count)) &&
            has_status(*node, fields))
            request->nodes.items[kept++] = *node;
    request->nodes.count = kept;
    free(wanted.items);
    return 0;
}
