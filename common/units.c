#include "common/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"

static const struct {
    enum unit unit;
    const char *spellings;
    double factor;
} suffixes[] = {
    {UNIT_COUNT, "k", 1e3},
    {UNIT_COUNT, "m", 1e6},
    {UNIT_COUNT, "g", 1e9},
    {UNIT_BYTES, "b", 1},
    {UNIT_BYTES, "k,kb,ki,kib", 0x1p10},
    {UNIT_BYTES, "m,mb,mi,mib", 0x1p20},
    {UNIT_BYTES, "g,gb,gi,gib", 0x1p30},
    {UNIT_BYTES, "t,tb,ti,tib", 0x1p40},
    {UNIT_BYTES, "p,pb,pi,pib", 0x1p50},
    {UNIT_DURATION, "ms", 1},
    {UNIT_DURATION, "s,sec,secs,second,seconds", SECOND},
    {UNIT_DURATION, "m,min,mins,minute,minutes", MINUTE},
    {UNIT_DURATION, "h,hr,hrs,hour,hours", HOUR},
    {UNIT_DURATION, "d,day,days", DAY},
    {UNIT_DURATION, "w,week,weeks", 7 * DAY},
    {UNIT_DURATION, "y,year,years", 365 * DAY},
};

/* Reads one number and its suffix. strtod alone would also take "0x10", "1e9" and "nan". */
static bool read_term(const char **cursor, enum unit unit, double *number, bool *bare)
{
    char digits[24], suffix[12];
    const char *s = *cursor + strspn(*cursor, " ");
    size_t length = strspn(s, "0123456789.");
    if (!length || length >= sizeof digits)
        return false;
    text_copy(digits, length + 1, s);
    char *end = NULL;
    *number = strtod(digits, &end);
    s += length + strspn(s + length, " ");
    for (length = 0; isalpha((unsigned char)s[length]);)
        length++;
    if (*end || length >= sizeof suffix)
        return false;
    text_copy(suffix, length + 1, s);
    *cursor = s + length + strspn(s + length, " ");
    *bare = !length;
    for (size_t i = 0; i < LENGTH(suffixes); i++)
        if (suffixes[i].unit == unit && text_list_has(suffixes[i].spellings, suffix)) {
            *number *= suffixes[i].factor;
            return true;
        }
    return *bare;
}

int units_parse(const char *text, enum unit unit, double *number, struct err *err)
{
    static const char *const expected[] = {
        [UNIT_NONE] = "a number, such as 8 or 1.5",
        [UNIT_COUNT] = "a whole number, such as 8 or 10k",
        [UNIT_BYTES] = "a size, such as 500M or 1.5GiB",
        [UNIT_DURATION] = "a duration, such as 30s, 5m, 4h or 7d",
    };
    const char *cursor = text;
    bool bare = false, valid = read_term(&cursor, unit, number, &bare);
    for (bool later_bare = bare; valid && *cursor && unit == UNIT_DURATION;) {
        double more = 0;
        valid = !later_bare && read_term(&cursor, unit, &more, &later_bare) && !later_bare;
        *number += more;
    }
    if (!valid || *cursor)
        return err_set(err, "'%.40s' is not %s", text, expected[unit]);
    if (bare && unit == UNIT_BYTES && *number > 0)
        return err_set(err, "'%s' needs a unit: B, K, M, G or T", text);
    if (bare && unit == UNIT_DURATION)
        *number *= SECOND;
    if (*number > (unit == UNIT_DURATION ? 36500.0 * DAY : 0x1p60))
        return err_set(err, "'%.40s' is too large", text);
    if (unit == UNIT_COUNT && *number != (double)(int64_t)*number)
        return err_set(err, "'%s' is not %s", text, expected[unit]);
    return 0;
}

struct short_text units_bytes(double bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t scale = 0;
    for (; bytes >= 1024 && scale + 1 < LENGTH(names); scale++)
        bytes /= 1024;
    struct short_text out;
    bool whole = bytes >= 100 || (int)(bytes * 10 + 0.5) % 10 == 0;
    text_format(out.text, sizeof out.text, "%.*f %s", whole ? 0 : 1, bytes, names[scale]);
    return out;
}

struct short_text units_duration(int64_t ms)
{
    struct short_text out;
    if (ms > 0 && ms < SECOND) {
        text_format(out.text, sizeof out.text, "%" PRId64 " ms", ms);
    } else if (ms < 2 * MINUTE) {
        text_format(out.text, sizeof out.text, "%" PRId64 " s", ms < 0 ? 0 : ms / SECOND);
    } else if (ms < HOUR) {
        text_format(out.text, sizeof out.text, "%" PRId64 " min", (ms + MINUTE / 2) / MINUTE);
    } else if (ms < 2 * DAY) {
        text_format(out.text, sizeof out.text, "%" PRId64 " h", ms / HOUR);
        if (ms % HOUR >= MINUTE)
            text_append(out.text, sizeof out.text, " %" PRId64 " min", ms % HOUR / MINUTE);
    } else {
        text_format(out.text, sizeof out.text, "%" PRId64 " days", ms / DAY);
    }
    return out;
}

struct short_text units_local_time(int64_t ms)
{
    struct short_text out = {"?"};
    time_t seconds = ms / SECOND;
    struct tm local;
    if (localtime_r(&seconds, &local))
        strftime(out.text, sizeof out.text, "%F %T", &local);
    return out;
}
