#include "cli/period.h"

#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

/* What a form leaves out is taken from the start of today or, with a year, of the month. */
static const char *const forms[] = {
    "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M",    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",          "%Y-%m",
    "%H:%M:%S",          "%H:%M",
};

static struct tm start_of_day(int64_t now)
{
    time_t seconds = now / SECOND;
    struct tm day;
    localtime_r(&seconds, &day);
    return (struct tm){
        .tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = day.tm_mday, .tm_isdst = -1};
}

/* Returns seconds, or -1. */
static int64_t read_form(const char *text, const char *form, int64_t now)
{
    struct tm moment = start_of_day(now), zone = {0};
    if (strchr(form, 'Y'))
        moment.tm_mday = 1;
    const char *rest = strptime(text, form, &moment);
    if (!rest)
        return -1;
    bool zoned = *rest;
    if (zoned && (!strchr(form, 'H') || !text_is(strptime(rest, "%z", &zone), "")))
        return -1;
    int month = moment.tm_mon;
    int64_t seconds = zoned ? timegm(&moment) - zone.tm_gmtoff : mktime(&moment);
    return moment.tm_mon == month ? seconds : -1; /* not 30 February */
}

static int64_t read_date(const char *text, int64_t now)
{
    if (text_list_has("today,yesterday", text)) {
        struct tm day = start_of_day(now);
        day.tm_mday -= text_list_has("yesterday", text);
        return mktime(&day) * SECOND;
    }
    for (size_t i = 0; i < LENGTH(forms); i++) {
        int64_t seconds = read_form(text, forms[i], now);
        if (seconds > 0)
            return seconds * SECOND;
    }
    return text_list_has("now", text) ? now : 0;
}

static int read_end(const char *option, const char *text, int64_t now, int64_t *moment,
                    int64_t *age, struct err *err)
{
    double ms = 0;
    if (!text || (*moment = read_date(text, now)))
        return 0;
    if (units_parse(text, UNIT_DURATION, &ms, err) < 0)
        return err_set(err,
                       "--%s: '%.40s' is not a duration, such as 4h or 7d, or a date, such as "
                       "2026-03-01 or 2026-03-01T14:30",
                       option, text);
    if (ms < 1)
        return err_set(err, "--%s: '%.40s' is out of range", option, text);
    *age = (int64_t)ms;
    *moment = *age < now ? now - *age : 1;
    return 0;
}

int period_read(const struct invocation *invocation, int64_t now, struct period *period,
                struct err *err)
{
    int64_t unused = 0;
    *period = (struct period){0};
    if (read_end("since", invocation->since, now, &period->since, &period->age, err) < 0 ||
        read_end("until", invocation->until, now, &period->until, &unused, err) < 0)
        return -1;
    if (period->since >= now)
        return err_set(err, "--since %s is not in the past", units_local_time(period->since).text);
    if (period->until && period->since >= period->until)
        return err_set(err, "--since %s is not before --until %s",
                       units_local_time(period->since).text, units_local_time(period->until).text);
    return 0;
}
