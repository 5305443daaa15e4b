#include "agent/checks/fault.h"

#include <regex.h>
#include <stdarg.h>
#include <string.h>

enum { SHOWN = 120 };

void fault_set(struct result *result, const struct value *choice, enum certainty certainty,
               const char *summary, const char *detail_format, ...)
{
    char detail[DETAIL_SIZE];
    va_list args;
    va_start(args, detail_format);
    vsnprintf(detail, sizeof detail, detail_format, args);
    va_end(args);
    enum action action = (enum action)choice->number;
    if (action == ACTION_DRAIN && certainty == CERTAIN)
        result_certain(result, summary, "%s", detail);
    else if (action != ACTION_OFF)
        result_set(result, action == ACTION_DRAIN ? HEALTH_FAIL : HEALTH_WARN, summary, "%s",
                   detail);
}

/* Copies the start of the first line that fits. A line may end with CRLF. */
static bool find_line(const char *pattern, char *text, char found[SHOWN])
{
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool fits = false;
    for (char *line = text, *next; *line && !fits; line = next) {
        char *end = strchrnul(line, '\n');
        next = *end ? end + 1 : end;
        end -= end > line && end[-1] == '\r';
        char ending = *end;
        *end = '\0';
        if ((fits = regexec(&regex, line, 0, NULL, 0) == 0))
            snprintf(found, SHOWN, "%s", line);
        *end = ending;
    }
    regfree(&regex);
    return fits;
}

void fault_in_text(struct result *result, const struct check *check, const char *summary,
                   char *text)
{
    const char *wanted = check_text(check, "Contains"), *unwanted = check_text(check, "Lacks");
    char line[SHOWN];
    if (unwanted && find_line(unwanted, text, line))
        result_set(result, HEALTH_FAIL, summary, "a line fits %s: %s", unwanted, line);
    if (wanted && !find_line(wanted, text, line))
        result_set(result, HEALTH_FAIL, summary, "no line fits %s", wanted);
}
