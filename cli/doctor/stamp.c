#include "cli/doctor/stamp.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"

enum { MAX_PREFIX = 80, EPOCH_DIGITS = 10, NO_YEAR = 0 };

struct written {
    int year, month, day, hour, minute, second;
    bool zoned;
    int64_t offset;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool take(const char **s, char wanted)
{
    return **s == wanted && ++*s;
}

static bool take_number(const char **s, int digits, int low, int high, int *number)
{
    for (*number = 0; digits > 0 && is_digit(**s); digits--)
        *number = *number * 10 + *(*s)++ - '0';
    return !digits && *number >= low && *number <= high;
}

/* "2026-03-01T" or "2026-03-01 " */
static bool take_iso_date(const char **s, struct written *at)
{
    return take_number(s, 4, 1971, 2999, &at->year) && take(s, '-') &&
           take_number(s, 2, 1, 12, &at->month) && take(s, '-') &&
           take_number(s, 2, 1, 31, &at->day) && (take(s, 'T') || take(s, ' '));
}

/* "Mar 01 " or "Mar  1 " */
static bool take_syslog_date(const char **s, struct written *at)
{
    static const char months[] = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ";
    for (at->month = 1; strncmp(*s, months + 4 * (at->month - 1), 4) != 0;)
        if (++at->month > 12)
            return false;
    *s += 4;
    take(s, ' ');
    return **s && take_number(s, is_digit((*s)[1]) ? 2 : 1, 1, 31, &at->day) && take(s, ' ');
}

static void skip_fraction(const char **s)
{
    if (take(s, '.') || take(s, ','))
        while (is_digit(**s))
            ++*s;
}

/* "Z", " UTC", "+01:00" or "-0500" */
static void take_zone(const char **s, struct written *at)
{
    const char *zone = *s;
    int sign = *zone == '-' ? -1 : 1, hours = 0, minutes = 0;
    if (take(&zone, '+') || take(&zone, '-')) {
        at->zoned = take_number(&zone, 2, 0, 14, &hours);
        take(&zone, ':');
        at->zoned &= take_number(&zone, 2, 0, 59, &minutes);
    } else {
        at->zoned =
            take(&zone, 'Z') || (*zone == ' ' && (zone = text_after(zone, " UTC ")) && zone--);
    }
    if (at->zoned) {
        at->offset = sign * (hours * HOUR + minutes * MINUTE);
        *s = zone;
    }
}

static bool take_clock(const char **s, struct written *at)
{
    if (!take_number(s, 2, 0, 23, &at->hour) || !take(s, ':') ||
        !take_number(s, 2, 0, 59, &at->minute) || !take(s, ':') ||
        !take_number(s, 2, 0, 60, &at->second))
        return false;
    skip_fraction(s);
    take_zone(s, at);
    return true;
}

static int64_t start_of_hour(const struct written *at, int year)
{
    struct tm parts = {.tm_year = year - 1900,
                       .tm_mon = at->month - 1,
                       .tm_mday = at->day,
                       .tm_hour = at->hour,
                       .tm_isdst = -1};
    return (at->zoned ? timegm(&parts) : mktime(&parts)) * SECOND;
}

static int64_t start_of_latest_hour(const struct written *at, int64_t written_by)
{
    time_t limit = (written_by + DAY) / SECOND; /* the writer's zone may be ahead of ours */
    struct tm parts = {0};
    gmtime_r(&limit, &parts);
    int64_t start = start_of_hour(at, parts.tm_year + 1900);
    return start <= limit * SECOND ? start : start_of_hour(at, parts.tm_year + 1899);
}

static int64_t to_time(struct stamp_reader *reader, const struct written *at)
{
    int64_t key = (((at->year * 13 + at->month) * 32 + at->day) * 24 + at->hour) * 2 + at->zoned;
    if (key != reader->hour_key) {
        reader->hour_key = key;
        reader->hour_start = at->year == NO_YEAR ? start_of_latest_hour(at, reader->written_by)
                                                 : start_of_hour(at, at->year);
    }
    return MAX(reader->hour_start + at->minute * MINUTE + at->second * SECOND - at->offset, 0);
}

/* journalctl -o short-unix */
static int64_t take_epoch(const char **s)
{
    int64_t seconds = 0;
    int digits = 0;
    for (; digits < EPOCH_DIGITS && is_digit((*s)[digits]); digits++)
        seconds = seconds * 10 + (*s)[digits] - '0';
    if (digits < EPOCH_DIGITS || (*s)[digits] != '.')
        return 0;
    *s += digits;
    skip_fraction(s);
    return seconds * SECOND;
}

int64_t stamp_time(struct stamp_reader *reader, const char *line, const char **rest)
{
    *rest = line;
    int64_t epoch = take_epoch(rest);
    if (epoch)
        return epoch;
    /* A bracket, a weekday or grep's file name may come first. */
    for (const char *start = line; *start && start < line + MAX_PREFIX; start++) {
        const char *s = start;
        struct written at = {.year = NO_YEAR};
        bool dated = is_digit(*s) ? take_iso_date(&s, &at)
                                  : *s >= 'A' && *s <= 'S' && take_syslog_date(&s, &at);
        if (dated && take_clock(&s, &at)) {
            *rest = s;
            return to_time(reader, &at);
        }
    }
    return 0;
}

bool stamp_host(const char *rest, char host[HOST_NAME_SIZE])
{
    /* One word may come before the host: the name of the zone. */
    for (int words = 0; words < 2 && take(&rest, ' '); words++) {
        size_t length = strcspn(rest, " ");
        const char *writer = rest + length, *slurm = text_after(writer, " slurm");
        if (length && (slurm ? slurm[strspn(slurm, "abcdefghijklmnopqrstuvwxyz")] == '['
                             : text_after(writer, " systemd") || text_after(writer, " kernel: ") ||
                                   text_after(writer, " munged["))) {
            text_copy(host, MIN(strcspn(rest, ". ") + 1, HOST_NAME_SIZE), rest);
            return true;
        }
        rest += length;
    }
    return false;
}
