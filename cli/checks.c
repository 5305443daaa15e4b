/* shealth checks: the types of check and their keys, from the tables that the parser uses. */
#include <strings.h>

#include "cli/command.h"
#include "cli/output.h"
#include "common/config/check.h"
#include "common/log.h"
#include "common/text.h"

enum { KEY_WIDTH = 36 };

static json_t *keys_json(const struct key *keys)
{
    json_t *list = json_array();
    for (const struct key *key = keys; key && key->name; key++)
        json_array_append_new(list, json_pack("{ss ss ss? sb ss}", "name", key->name, "takes",
                                              key_syntax(key), "default", key->fallback, "required",
                                              key->required, "help", key->help));
    return list;
}

static void print_json(const struct check_type *only)
{
    json_t *types = json_array();
    for (const struct check_type *const *type = check_types; *type; type++)
        if (!only || *type == only)
            json_array_append_new(types, json_pack("{ss ss ss? so}", "name", (*type)->name, "help",
                                                   (*type)->help, "target", (*type)->target, "keys",
                                                   keys_json((*type)->keys)));
    AUTO_JSON json_t *document =
        json_pack("{so so}", "types", types, "common_keys", keys_json(check_common_keys));
    output_json(document);
}

static void print_keys(const struct key *keys)
{
    for (const struct key *key = keys; key && key->name; key++) {
        AUTO_FREE char *usage = xformat("  %s=%s ", key->name, key_syntax(key));
        output_paragraph(KEY_WIDTH, usage, "%s%s%s%s", key->help,
                         key->required   ? " (required"
                         : key->fallback ? " (default "
                                         : "",
                         key->fallback ?: "", key->required || key->fallback ? ")" : "");
    }
}

static void print_text(const struct check_type *only)
{
    for (const struct check_type *const *type = check_types; *type; type++)
        if (!only || *type == only) {
            printf("Check=%s: %s\n", (*type)->name, (*type)->help);
            print_keys((*type)->keys);
            putchar('\n');
        }
    puts("Every check also takes:");
    print_keys(check_common_keys);
}

int command_checks(const struct invocation *invocation)
{
    const struct check_type *only = NULL;
    struct spelling spelling = {.typed = invocation->arguments[0]};
    for (const struct check_type *const *type = check_types; spelling.typed && *type; type++) {
        spelling_offer(&spelling, (*type)->name);
        if (strcasecmp((*type)->name, spelling.typed) == 0)
            only = *type;
    }
    if (spelling.typed && !only) {
        log_error("unknown check '%.40s'; did you mean %s?", spelling.typed, spelling.best);
        return EXIT_ERROR;
    }
    (invocation->json ? print_json : print_text)(only);
    return 0;
}
