#include "aggregator/core/outlier.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

/* Iglewicz and Hoaglin's test: 3.5 standard deviations, as the median distance estimates them. */
#define DEVIATIONS 3.5
#define DEVIATION_PER_DISTANCE 1.4826
enum { MAX_DEVICE_DIGITS = 9 };

static int ascending(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}

struct norm outlier_norm(double *values, size_t count, bool lower_is_better)
{
    struct norm norm = {.peers = count, .lower_is_better = lower_is_better};
    if (!count)
        return norm;
    norm.usual = median(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - norm.usual);
    norm.scatter = DEVIATIONS * DEVIATION_PER_DISTANCE * median(values, count);
    return norm;
}

static double shortfall(const struct norm *norm, double value)
{
    return norm->lower_is_better ? value - norm->usual : norm->usual - value;
}

double outlier_worse_by(const struct norm *norm, double value)
{
    return 100 * shortfall(norm, value) / fabs(norm->usual);
}

bool outlier_is_odd(const struct norm *norm, double value, double tolerance)
{
    return norm->peers >= MIN_PEERS && shortfall(norm, value) > norm->scatter &&
           outlier_worse_by(norm, value) > tolerance;
}

bool outlier_is_worse(double value, double than, bool lower_is_better)
{
    return lower_is_better ? value > than : value < than;
}

int outlier_split_device(char *name)
{
    char *colon = strrchr(name, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!digits || digits > MAX_DEVICE_DIGITS || colon == name || colon[1 + digits])
        return NO_DEVICE;
    *colon = '\0';
    return (int)strtol(colon + 1, NULL, 10);
}

struct short_text outlier_amount(double value, const char *unit)
{
    struct short_text amount;
    bool whole = fabs(value) >= 1000 && fabs(value) < 1e15;
    text_format(amount.text, sizeof amount.text, whole ? "%.0f%s" : "%.4g%s", value, unit ?: "");
    return amount;
}
