#include "common/slurm/timestamp.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"

static bool is_date_and_time(const char *text, size_t length)
{
    static const char shape[] = "0000-00-00T00:00:00";
    if (length != strlen(shape) && length != strlen(shape) - strlen(":00"))
        return false;
    for (size_t i = 0; i < length; i++) {
        bool fits = shape[i] == '0'   ? isdigit((unsigned char)text[i])
                    : shape[i] == 'T' ? strchr("Tt ", text[i]) != NULL
                                      : text[i] == shape[i];
        if (!fits)
            return false;
    }
    return true;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

/* When the local hour that text names began, in seconds; -1 if the calendar has no such hour. */
static int64_t start_of_hour(const char *text, struct slurm_time_cache *cache)
{
    int year = two_digits(text) * 100 + two_digits(text + 2), month = two_digits(text + 5),
        day = two_digits(text + 8), hour = two_digits(text + 11);
    if (year < 1970 || month < 1 || month > 12 || day < 1 || day > 31 || hour > 23)
        return -1;
    int64_t key = ((year * INT64_C(12) + month) * 31 + day) * 24 + hour;
    size_t slot = (size_t)key % LENGTH(cache->hours);
    if (cache && cache->hours[slot].key == key)
        return cache->hours[slot].start;
    struct tm local = {.tm_year = year - 1900,
                       .tm_mon = month - 1,
                       .tm_mday = day,
                       .tm_hour = hour,
                       .tm_isdst = -1};
    int64_t start = mktime(&local);
    if (local.tm_mon != month - 1) /* 30 February */
        return -1;
    if (cache) {
        cache->hours[slot].key = key;
        cache->hours[slot].start = start;
    }
    return start;
}

int slurm_time_parse(const char *text, struct slurm_time_cache *cache, int64_t *ms, struct err *err)
{
    size_t length = strlen(text);
    *ms = 0;
    if (is_date_and_time(text, length)) {
        int64_t start = start_of_hour(text, cache);
        int minute = two_digits(text + 14), second = text[16] ? two_digits(text + 17) : 0;
        if (start == -1 || minute > 59 || second > 60)
            return err_set(err, "'%s' is not a time on the calendar", text);
        *ms = (start + second) * SECOND + minute * MINUTE;
    } else if (length <= 11 && strspn(text, "0123456789") == length) {
        *ms = strtoll(text, NULL, 10) * SECOND;
    } else if (!text_list_has("Unknown,None", text)) {
        return err_set(err,
                       "'%.40s' is not a time such as 2026-03-01T03:12:09; "
                       "is SLURM_TIME_FORMAT set?",
                       text);
    }
    return 0;
}
