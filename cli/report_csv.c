#include "cli/report_csv.h"

#include <string.h>

#include "cli/query.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

/* A spreadsheet would run a cell that begins like a formula; after an apostrophe it does not. One
 * that splits on semicolons begins a cell after each of them, whatever our quotes say. */
static void print_text(const char *raw)
{
    AUTO_FREE char *copy = xstrdup(raw);
    const char *text = text_trim(text_clean(copy));
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    fputs(quote, stdout);
    for (bool begins_cell = true; *text; text++) {
        if (begins_cell && strchr("=+-@", *text))
            putchar('\'');
        printf(*text == '"' ? "%c\"" : "%c", *text);
        begins_cell = *text == ';' || (begins_cell && strchr(" \"", *text));
    }
    fputs(quote, stdout);
}

static void print_cell(const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);
    if (json_is_array(value))
        value = json_array_get(value, 0);
    if (json_is_string(value))
        print_text(json_string_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", stdout);
    else if (value && text_list_has("began,ended", key))
        fputs(units_local_time(json_integer_value(value) * SECOND).text, stdout);
    else if (json_is_number(value))
        printf("%.*f",
               json_is_integer(value)         ? 0
               : text_is(key, "availability") ? 6
                                              : 3,
               json_number_value(value));
}

void report_csv(const json_t *report, bool ticket)
{
    const char *by = text_field(report, "by");
    AUTO_STRINGS struct strings keys = {0};
    strings_split(&keys,
                  ticket ? "began,ended,hours,planned,relapse,by,reasons,evidence"
                         : "name,nodes,outages,node_hours_lost,median_repair_hours,relapses,open",
                  ",");
    if (!ticket && !text_is(by, "cause"))
        strings_split(&keys, "availability,mtbf_hours,planned_node_hours", ",");
    if (!ticket && text_is(by, "node"))
        strings_add(&keys, "cause");
    vec_each (key, &keys)
        printf("%s%s", key == keys.items ? "" : ",",
               text_is(*key, "name")      ? by
               : text_is(*key, "reasons") ? "reason"
                                          : *key);
    putchar('\n');
    EACH_ITEM (row, report, ticket ? "outage_list" : "groups") {
        vec_each (key, &keys) {
            fputs(key == keys.items ? "" : ",", stdout);
            print_cell(row, *key);
        }
        putchar('\n');
    }
}
