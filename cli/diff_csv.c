#include "cli/diff_csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "aggregator/core/outlier.h"
#include "cli/csv.h"
#include "common/text.h"

enum { NODE, NAME, VALUE };

struct sample {
    const char *node, *name;
    int device;
    double value;
};

struct table {
    VEC(struct sample) samples;
    bool lower_is_better;
    double tolerance;
    json_t *odd, *too_few, *compared; /* the last has a key for each node */
};

static void table_free(struct table *table)
{
    free(table->samples.items);
    json_decref(table->odd);
    json_decref(table->too_few);
    json_decref(table->compared);
}

static int take_samples(struct table *table, const struct csv *csv, struct err *err)
{
    AUTO_FREE double *values = xcalloc(csv->rows.count + 1, sizeof *values);
    if (csv_numbers(csv, VALUE, values, err) < 0)
        return -1;
    vec_each (row, &csv->rows) {
        double value = values[row - csv->rows.items];
        if (isnan(value))
            continue;
        if (!*row->cells[NODE] || !*row->cells[NAME])
            return err_set(err, "%s:%zu: a value with no %s", csv->name, row->line,
                           *row->cells[NODE] ? "name" : "node");
        int device = outlier_split_device(row->cells[NAME]);
        vec_push(&table->samples,
                 (struct sample){row->cells[NODE], row->cells[NAME], device, value});
    }
    return table->samples.count ? 0 : err_set(err, "%s has no values", csv->name);
}

static int in_order(const void *a, const void *b)
{
    const struct sample *first = a, *second = b;
    return strcmp(first->name, second->name)
               ?: strverscmp(first->node, second->node) ?: first->device - second->device;
}

/* Moves each node's worst sample to the front, and returns how many nodes there are. */
static size_t keep_worst(struct sample *samples, size_t count, bool lower_is_better)
{
    size_t nodes = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        if (!nodes || !text_is(samples[nodes - 1].node, sample->node))
            samples[nodes++] = *sample;
        else if (outlier_is_worse(sample->value, samples[nodes - 1].value, lower_is_better))
            samples[nodes - 1] = *sample;
    }
    return nodes;
}

static json_t *describe_odd(const struct sample *sample, const struct norm *norm)
{
    return json_pack("{ss ss so* sf sf so* sI}", "node", sample->node, "name", sample->name,
                     "device", sample->device == NO_DEVICE ? NULL : json_integer(sample->device),
                     "value", sample->value, "usual", norm->usual, "worse_by",
                     json_real(outlier_worse_by(norm, sample->value)), "peers",
                     (json_int_t)norm->peers);
}

/* All the samples have one name. */
static void judge(struct table *table, struct sample *samples, size_t count)
{
    size_t nodes = keep_worst(samples, count, table->lower_is_better);
    if (nodes < MIN_PEERS) {
        json_array_append_new(table->too_few, json_string(samples->name));
        return;
    }
    AUTO_FREE double *values = xcalloc(nodes, sizeof *values);
    for (size_t i = 0; i < nodes; i++)
        values[i] = samples[i].value;
    struct norm norm = outlier_norm(values, nodes, table->lower_is_better);
    for (const struct sample *sample = samples; sample < samples + nodes; sample++) {
        json_object_set_new(table->compared, sample->node, json_true());
        if (outlier_is_odd(&norm, sample->value, table->tolerance))
            json_array_append_new(table->odd, describe_odd(sample, &norm));
    }
}

json_t *diff_csv(const char *path, bool lower_is_better, double tolerance, struct err *err)
{
    AUTO_CSV struct csv csv = {0};
    CLEANUP(table_free)
    struct table table = {{0},          lower_is_better, tolerance,
                          json_array(), json_array(),    json_object()};
    if (csv_read(&csv, path, "node,name,value", err) < 0 || take_samples(&table, &csv, err) < 0)
        return NULL;
    struct sample *samples = table.samples.items;
    qsort(must(samples), table.samples.count, sizeof *samples, in_order);
    for (size_t first = 0, end = 0; first < table.samples.count; first = end) {
        while (end < table.samples.count && text_is(samples[end].name, samples[first].name))
            end++;
        judge(&table, samples + first, end - first);
    }
    return json_pack("{sO sI sO}", "odd", table.odd, "compared",
                     (json_int_t)json_object_size(table.compared), "too_few", table.too_few);
}
