/* shealth diff: the nodes that differ from their peers. */
#include "cli/diff.h"

#include <stdlib.h>
#include <string.h>

#include "aggregator/core/outlier.h"
#include "cli/diff_csv.h"
#include "cli/query.h"
#include "common/log.h"
#include "common/text.h"

enum { DEFAULT_TOLERANCE = 5 }; /* percent, as for Tolerance= */
enum { EXIT_DIFFERENT = 1, LABEL_SIZE = 512, MAX_NAMES_SHOWN = 5 };

static size_t count_of(const json_t *reply, const char *key)
{
    return json_array_size(json_object_get(reply, key));
}

static struct short_text amount_field(const json_t *item, const char *key)
{
    return outlier_amount(json_number_value(json_object_get(item, key)), text_field(item, "unit"));
}

/* As the plugin or the table has it. */
static const char *label_of(const json_t *item, char label[LABEL_SIZE])
{
    text_format(label, LABEL_SIZE, json_object_get(item, "device") ? "%s:%d" : "%s",
                text_field(item, "name"), (int)number_field(item, "device"));
    return label;
}

static void print_odd(const json_t *reply, bool from_checks)
{
    struct libscols_table *table = table_new("NODE", "MEASUREMENT", "VALUE", "USUAL", "WORSE BY",
                                             "PEERS", from_checks ? "CHECK" : NULL, NULL);
    table_align_right(table, "VALUE", "USUAL", "WORSE BY", "PEERS", NULL);
    EACH_ITEM (odd, reply, "odd") {
        char label[LABEL_SIZE], worse[32] = "", peers[32];
        const json_t *percent = json_object_get(odd, "worse_by");
        if (percent)
            text_format(worse, sizeof worse, "%.1f%%", json_number_value(percent));
        text_format(peers, sizeof peers, "%d", (int)number_field(odd, "peers"));
        table_add(table, text_field(odd, "node"), label_of(odd, label),
                  amount_field(odd, "value").text, amount_field(odd, "usual").text, worse, peers,
                  text_field(odd, "check"));
    }
    table_print(table);
}

static void print_facts(const json_t *reply)
{
    struct libscols_table *table = table_new("NODES", "FACT", "VALUE", "USUAL", NULL);
    EACH_ITEM (fact, reply, "facts") {
        int peers = (int)number_field(fact, "peers");
        AUTO_FREE char *usual = json_object_get(fact, "usual")
                                    ? xformat("%s (%d of %d)", text_field(fact, "usual"),
                                              (int)number_field(fact, "usual_count"), peers)
                                    : xformat("a tie among %d peers", peers);
        table_add(table, text_field(fact, "nodes"), text_field(fact, "name"),
                  text_field(fact, "value"), usual);
    }
    table_print(table);
}

static void print_left_out(const json_t *reply)
{
    AUTO_STRINGS struct strings names = {0};
    EACH_ITEM (name, reply, "too_few")
        if (names.count <= MAX_NAMES_SHOWN)
            strings_add(&names, names.count < MAX_NAMES_SHOWN ? json_string_value(name) : "...");
    AUTO_FREE char *too_few = strings_join(&names, ", ");
    if (names.count)
        output_paragraph(0, "", "Not compared, with fewer than %d peers: %s", MIN_PEERS, too_few);
    if (*text_field(reply, "alone"))
        output_paragraph(0, "", "No peer to compare with: %s", text_field(reply, "alone"));
    if (*text_field(reply, "unreported"))
        output_paragraph(0, "", "No facts, for want of an agent that sends them: %s",
                         text_field(reply, "unreported"));
}

static void print_tables(const json_t *reply, bool from_checks)
{
    size_t odd = count_of(reply, "odd"), facts = count_of(reply, "facts");
    print_odd(reply, from_checks);
    if (odd && facts)
        putchar('\n');
    print_facts(reply);
    if (!odd && !facts)
        printf("No node differs from its peers (%d compared).\n",
               (int)number_field(reply, "compared"));
    print_left_out(reply);
}

static void print_hostlist(const json_t *reply)
{
    AUTO_STRINGS struct strings names = {0};
    struct err ignored;
    EACH_ITEM (odd, reply, "odd")
        strings_add(&names, text_field(odd, "node"));
    EACH_ITEM (fact, reply, "facts")
        hostlist_expand(text_field(fact, "nodes"), &names, &ignored);
    AUTO_FREE char *list = hostlist_fold(&names);
    if (names.count)
        puts(list);
}

static json_t *judge_table(const struct invocation *invocation, struct err *err)
{
    double tolerance = DEFAULT_TOLERANCE;
    const char *typed = invocation->tolerance;
    AUTO_FREE char *number = typed ? xstrndup(typed, strcspn(typed, "%")) : NULL;
    if (invocation->argument_count != 1)
        err_set(err, "--csv takes one file, or - for standard input");
    else if (typed && (!text_is(typed + strlen(number), "%") ||
                       units_parse(number, UNIT_NONE, &tolerance, err) < 0))
        err_set(err, "--tolerance: '%.40s' is not a percentage, such as 5%%", typed);
    else
        return diff_csv(*invocation->arguments, invocation->lower != NULL, tolerance, err);
    return NULL;
}

static json_t *gather(const struct invocation *invocation)
{
    if (invocation->csv) {
        struct err err;
        json_t *document = judge_table(invocation, &err);
        if (!document)
            log_error("%s", err.text);
        return document;
    }
    if (invocation->lower || invocation->tolerance) {
        log_error("--lower and --tolerance go with --csv; a check has Better= and Tolerance=");
        return NULL;
    }
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "diff";
    return query_command(invocation, &request, 0);
}

int command_diff(const struct invocation *invocation)
{
    AUTO_JSON json_t *reply = gather(invocation);
    if (!reply)
        return EXIT_ERROR;
    if (invocation->json)
        output_json(reply);
    else if (invocation->hostlist)
        print_hostlist(reply);
    else
        print_tables(reply, !invocation->csv);
    return count_of(reply, "odd") || count_of(reply, "facts") ? EXIT_DIFFERENT : 0;
}

void diff_print_node(const json_t *reply, int indent)
{
    const char *heading = "Measured";
    EACH_ITEM (item, reply, "measurements") {
        char label[LABEL_SIZE], usual[128] = "";
        if (json_object_get(item, "usual"))
            text_format(usual, sizeof usual, ", usual %s among %d peers%s",
                        amount_field(item, "usual").text, (int)number_field(item, "peers"),
                        flag_field(item, "odd") ? ": odd" : "");
        output_paragraph(indent, heading, "%s %s%s (%s)", label_of(item, label),
                         amount_field(item, "value").text, usual, text_field(item, "check"));
        heading = "";
    }
    heading = "Differs";
    EACH_ITEM (fact, reply, "facts") {
        if (!json_object_get(fact, "usual"))
            continue;
        output_paragraph(indent, heading, "%s %s, usual %s", text_field(fact, "name"),
                         text_field(fact, "value"), text_field(fact, "usual"));
        heading = "";
    }
}
