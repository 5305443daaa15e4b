/* shealth map: every node as one cell, a row for each switch or partition. The cells differ in
 * shape, not only in colour. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/overview.h"
#include "cli/watch.h"
#include "common/log.h"
#include "common/text.h"

enum { BLOCK = 10, MAX_LABEL = 24, TALLY_WIDTH = 10, GAP = 2 };

static const struct cell {
    const char *status, *meaning;
    char shape;
} cells[] = {
    {"ok", "ok", '.'},
    {"warn", "warn", 'w'},
    {"fail", "fail", 'X'},
    {"fail", "bad, and drained or down", 'D'},
    {"warn", "drained or down", 'd'},
    {"unknown", "unknown", '?'},
    {"silent", "silent", 'S'},
    {"off", "off", '_'},
    {"unmonitored", "unmonitored", '-'},
};

static const struct cell *cell_of(const json_t *node)
{
    const char *meaning = text_field(node, "status");
    if (json_object_get(node, "out") || *text_field(json_object_get(node, "slurm"), "drained_by"))
        meaning = text_list_has("fail,silent,unknown", meaning) ? "bad, and drained or down"
                                                                : "drained or down";
    const struct cell *unknown = NULL;
    for (const struct cell *cell = cells; cell < cells + LENGTH(cells); cell++) {
        if (text_is(cell->meaning, meaning))
            return cell;
        unknown = text_is(cell->meaning, "unknown") ? cell : unknown;
    }
    return unknown;
}

struct place {
    const char *group, *name;
    const struct cell *cell;
};

static int in_order(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    return strverscmp(first->group, second->group) ?: strverscmp(first->name, second->name);
}

struct layout {
    int label_width;
    size_t row_length; /* in cells */
    size_t columns;    /* groups side by side, when each fits in one row */
};

static size_t width_of(size_t cell_count)
{
    return cell_count + (cell_count - 1) / BLOCK;
}

static struct layout lay_out(size_t longest_label, size_t largest_group)
{
    size_t label = MIN(longest_label, MAX_LABEL), around = label + 1 + TALLY_WIDTH;
    size_t room = MAX(output_width(), around) - around;
    size_t row_length = MIN(MAX(room / (BLOCK + 1), 1) * BLOCK, largest_group);
    return (struct layout){(int)label, row_length,
                           MAX(output_width() / (around + width_of(row_length) + GAP), 1)};
}

static void print_cell(const struct cell *cell)
{
    if (cell == cells)
        putchar(cell->shape);
    else
        printf("%s%c%s", output_colour(cell->status), cell->shape, output_colour_end());
}

static void print_group(const struct place *places, size_t count, const struct layout *layout,
                        bool ends_line)
{
    size_t bad = 0, in_row = 0;
    for (size_t i = 0; i < count; i++, in_row++) {
        if (i == 0 || in_row == layout->row_length) {
            printf("%s%-*.*s ", i ? "\n" : "", layout->label_width, MAX_LABEL,
                   i ? "" : places->group);
            in_row = 0;
        } else if (in_row % BLOCK == 0) {
            putchar(' ');
        }
        print_cell(places[i].cell);
        bad += text_list_has("fail,silent,unknown", places[i].cell->status);
    }
    char tally[32] = "";
    if (bad)
        text_format(tally, sizeof tally, " %zu bad", bad);
    int padding = (int)(width_of(layout->row_length) - width_of(in_row));
    if (ends_line)
        printf("%*s%s\n", bad ? padding : 0, "", tally);
    else
        printf("%*s%-*s", padding, "", TALLY_WIDTH + GAP, tally);
}

static size_t group_size(const struct place *first, const struct place *end)
{
    const struct place *next = first;
    while (next < end && text_is(next->group, first->group))
        next++;
    return (size_t)(next - first);
}

static void draw(struct place *places, size_t count)
{
    const struct place *end = places + count;
    size_t longest_label = 0, largest_group = 1, printed = 0;
    qsort(places, count, sizeof *places, in_order);
    for (const struct place *place = places; place < end; place += group_size(place, end)) {
        longest_label = MAX(longest_label, strlen(place->group));
        largest_group = MAX(largest_group, group_size(place, end));
    }
    struct layout layout = lay_out(longest_label, largest_group);
    for (const struct place *place = places; place < end; place += group_size(place, end)) {
        size_t size = group_size(place, end);
        print_group(place, size, &layout, ++printed % layout.columns == 0 || place + size == end);
    }
    for (const struct cell *cell = cells; cell < cells + LENGTH(cells); cell++) {
        bool used = false;
        for (const struct place *place = places; place < end; place++)
            used |= place->cell == cell;
        if (used) {
            print_cell(cell);
            printf(" %s   ", cell->meaning);
        }
    }
    puts("(nodes in the order of their names)");
}

static int show_map(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "status";
    request.all_nodes = true;
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    if (invocation->json) {
        output_json(reply);
        return 0;
    }
    bool by_switch = text_list_has("switch", invocation->by ?: "");
    EACH_ITEM (node, reply, "nodes")
        by_switch |= !invocation->by && *text_field(node, "switch");
    VEC(struct place) places = {0};
    EACH_ITEM (node, reply, "nodes") {
        const char *group = text_field(node, by_switch ? "switch" : "partition");
        vec_push(&places, (struct place){*group ? group : "(none)", text_field(node, "node"),
                                         cell_of(node)});
    }
    overview_summary(reply);
    overview_cluster(reply);
    if (places.count)
        draw(places.items, places.count);
    overview_reasons(reply);
    free(places.items);
    return 0;
}

int command_map(const struct invocation *invocation)
{
    if (invocation->by && !text_list_has("switch,partition", invocation->by)) {
        log_error("--by takes switch or partition, not '%.40s'", invocation->by);
        return EXIT_ERROR;
    }
    return watch_or_show(invocation, show_map);
}
