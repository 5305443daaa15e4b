#include "common/slurm/hardware.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct line {
    const struct slurm_conf *conf;
    const struct slurm_record *record;
};

static double number(struct line line, const char *key, double fallback)
{
    AUTO_FREE char *text = slurm_record_get(line.conf, line.record, key);
    return text && strtod(text, NULL) > 0 ? strtod(text, NULL) : fallback;
}

/* " KEY=a,b" in lower case and in order, or "". */
static char *list(struct line line, const char *key, const char *other_spelling)
{
    AUTO_FREE char *text = slurm_record_get(line.conf, line.record, key);
    if (!text && other_spelling)
        text = slurm_record_get(line.conf, line.record, other_spelling);
    for (char *at = text; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, text ?: "", ",");
    strings_sort(&words);
    AUTO_FREE char *joined = strings_join(&words, ",");
    return words.count ? xformat(" %s=%s", key, joined) : xstrdup("");
}

char *slurm_record_hardware(const struct slurm_conf *conf, const struct slurm_record *record)
{
    const struct line line = {conf, record};
    double cpus = number(line, "CPUs", number(line, "Procs", 0));
    double cores = number(line, "CoresPerSocket", 1), threads = number(line, "ThreadsPerCore", 1);
    double sockets = number(line, "Boards", 1) * number(line, "SocketsPerBoard", 0);
    if (sockets == 0)
        sockets = number(line, "Sockets", cpus > 0 ? cpus / cores / threads : 1);
    AUTO_FREE char *gres = list(line, "Gres", NULL), *features = list(line, "Features", "Feature");
    /* Lines pasted from `slurmd -C` differ by a few megabytes. */
    return xformat("CPUs=%.0f Sockets=%.0f ThreadsPerCore=%.0f RealMemory=%.0fG%s%s",
                   cpus > 0 ? cpus : sockets * cores * threads, sockets, threads,
                   number(line, "RealMemory", 1) / 1024, gres, features);
}
