/* check_dmi_*: a file in sysfs where the kernel has the value, else dmidecode's own output. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli/nhc/builtins.h"
#include "cli/nhc/match.h"
#include "common/text.h"

static bool add_sysfs(struct call *call, const char *match)
{
    static const struct {
        const char *field, *file;
    } fields[] = {
        {"BIOS Information: Vendor: ", "bios_vendor"},
        {"BIOS Information: Version: ", "bios_version"},
        {"BIOS Information: Release Date: ", "bios_date"},
        {"System Information: Manufacturer: ", "sys_vendor"},
        {"System Information: Product Name: ", "product_name"},
        {"System Information: Version: ", "product_version"},
        {"Base Board Information: Manufacturer: ", "board_vendor"},
        {"Base Board Information: Product Name: ", "board_name"},
        {"Base Board Information: Version: ", "board_version"},
        {"Chassis Information: Manufacturer: ", "chassis_vendor"},
        {"Chassis Information: Version: ", "chassis_version"},
    };
    for (size_t i = 0; i < LENGTH(fields); i++) {
        const char *value = text_after(match, fields[i].field);
        AUTO_FREE char *regex = value && !match_is_regex(value) ? match_to_regex(value, ".") : NULL;
        if (!regex)
            continue;
        call_add(call, &check_file, "Exists", "yes", NULL);
        call_set(call, "Path", "/sys/class/dmi/id/%s", fields[i].file);
        /* Firmware pads these strings. */
        call_set(call, "Contains", "^ *%.*s *$", (int)strlen(regex) - 2, regex + 1);
        return true;
    }
    return false;
}

/* The number that SMBIOS gives a section, or -1. */
static int type_of(const char *section, size_t length)
{
    static const char *const sections[] = {
        "BIOS Information",
        "System Information",
        "Base Board Information",
        "Chassis Information",
        "Processor Information",
        [7] = "Cache Information",
        "Port Connector Information",
        "System Slot Information",
        [16] = "Physical Memory Array",
        "Memory Device",
        [38] = "IPMI Device Information",
        "System Power Supply",
        [41] = "Onboard Device",
        [43] = "TPM Device",
        [45] = "Firmware Inventory Information",
    };
    for (size_t i = 0; i < LENGTH(sections); i++)
        if (sections[i] && strlen(sections[i]) == length &&
            memcmp(sections[i], section, length) == 0)
            return (int)i;
    return -1;
}

/* NHC matches "Section: Key: value", where dmidecode prints the section above "Key: value", and a
 * list's key above its items. Returns the part of a glob that lies on one such line, or NULL. */
static const char *last_line_of(const char *glob, int *type)
{
    const char *colon = strstr(glob, ": ");
    if (!colon || match_is_regex(glob))
        return NULL;
    if (*glob == '*') {
        bool is_key =
            !memchr(glob + 1, '*', (size_t)(colon - glob) - 1) && !strstr(colon + 1, ": ");
        bool is_list = strstr(glob, "haracteristics: ") || strstr(glob, "lags: ");
        return is_key && !is_list && colon[2] != '*' ? glob : NULL;
    }
    *type = type_of(glob, (size_t)(colon - glob));
    const char *field = colon + 2;
    const char *line = text_after(field, "Characteristics: ") ?: text_after(field, "Flags: ");
    return *type < 0 || (!line && (*field == '*' || !strstr(field, ": "))) ? NULL : line ?: field;
}

void convert_dmi(struct call *call)
{
    size_t first = text_is(call_operand(call, 0), "!");
    bool negated = first || call_has_option(call, "!n"), raw = strstr(call->name, "raw");
    const char *match = call_operand(call, first) ?: "", *handle = call_option(call, 'h');
    if (!negated && !raw && add_sysfs(call, match))
        return;
    const char *named = call_option(call, 't');
    int type = !named                           ? -1
               : isdigit((unsigned char)*named) ? (uint8_t)strtoul(named, NULL, 10)
                                                : type_of(named, strlen(named));
    const char *line = raw ? match : last_line_of(match, &type);
    AUTO_FREE char *regex = line && *match != '!' ? match_to_regex(line, ".") : NULL;
    if (!regex || call_operand_count(call) != first + 1 || (named && type < 0) ||
        (handle && strchr(handle, ' '))) {
        delegate(call);
        return;
    }
    AUTO_STRINGS struct strings words = {0};
    AUTO_FREE char *run = handle     ? xformat("dmidecode -H %s", handle)
                          : type < 0 ? xstrdup("dmidecode")
                                     : xformat("dmidecode -t %d", type);
    strings_split(&words, run, " ");
    add_command(call, &words, "0", "10");
    call_set(call, negated ? "Lacks" : "Contains", "%s", regex);
    allow_padding(call, negated ? "Lacks" : "Contains");
}
