/* A systemd unit is active, or is not. Only systemd knows, so this check runs systemctl. */
#include <stdlib.h>
#include <string.h>

#include "agent/checks/checks.h"
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "common/trust.h"

static const char *property(const struct strings *lines, const char *prefix)
{
    vec_each (line, lines)
        if (text_after(*line, prefix))
            return text_after(*line, prefix);
    return NULL;
}

static int ask_systemd(const struct check *check, struct strings *lines, struct err *err)
{
    AUTO_FREE char *systemctl = file_find_program("systemctl");
    if (!systemctl)
        return err_set(err, "there is no systemctl");
    const struct process request = {
        .argv = (const char *[]){systemctl, "show", "--property=LoadState,ActiveState,SubState",
                                 "--", check_text(check, "Unit"), NULL},
        .environment = (const char *[]){NULL},
        .timeout = check->timeout,
        .output_limit = 4096,
    };
    struct process_outcome outcome;
    if (trust_path(systemctl, err) < 0 || process_run(&request, &outcome, err) < 0)
        return -1;
    strings_split(lines, outcome.output, "\n");
    free(outcome.output);
    if (property(lines, "ActiveState="))
        return 0;
    return err_set(err, "%s", lines->count ? lines->items[0] : "systemd did not answer");
}

static void probe_unit(const struct probe *probe, struct result *result)
{
    const char *unit = check_text(probe->check, "Unit");
    AUTO_STRINGS struct strings lines = {0};
    struct err err;
    if (ask_systemd(probe->check, &lines, &err) < 0) {
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", unit), "%s", err.text);
        return;
    }
    const char *state = property(&lines, "ActiveState=");
    bool active = text_list_has("active,reloading,refreshing", state);
    enum health health = active == check_flag(probe->check, "Active") ? HEALTH_OK : HEALTH_FAIL;
    if (!active && text_is(property(&lines, "LoadState="), "not-found"))
        result_set(result, health, SUMMARY("%s missing", unit), "systemd has no such unit");
    else
        result_set(result, health, SUMMARY("%s %s", unit, active ? "active" : "not active"),
                   "%s, %s", state, property(&lines, "SubState=") ?: "");
}

const struct prober unit_prober = {
    .type = &check_unit,
    .probe = probe_unit,
};
