/* Stands in for libnvidia-ml.so.1. Each line of $FAKE_NVML, or of /run/fake-nvml, is a GPU with
 * words such as "ecc=2". The first line may also hold "init=CODE" or "hang=1". A value that is
 * not given is "not supported". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, UNKNOWN = 999 };

static char gpus[16][128];
static unsigned gpu_count;

static long word(const char *gpu, const char *name)
{
    const char *found = strstr(gpu, name);
    return found ? strtol(found + strlen(name), NULL, 0) : -1;
}

static int answer(const char *gpu, const char *name, unsigned long long *value)
{
    if (word(gpu, "error=") > 0)
        return (int)word(gpu, "error=");
    /* A caller must not trust what a failed call leaves behind. */
    *value = (unsigned long long)word(gpu, name);
    return word(gpu, name) < 0 ? NOT_SUPPORTED : OK;
}

int nvmlInit_v2(void)
{
    FILE *file = fopen(getenv("FAKE_NVML") ?: "/run/fake-nvml", "r");
    while (file && gpu_count < 16 && fgets(gpus[gpu_count], sizeof *gpus, file))
        gpu_count++;
    if (file)
        fclose(file);
    while (word(*gpus, "hang=") > 0)
        pause();
    return word(*gpus, "init=") > 0 ? (int)word(*gpus, "init=") : OK;
}

const char *nvmlErrorString(int code)
{
    static char text[32];
    snprintf(text, sizeof text, "code %d", code);
    return text;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = gpu_count;
    return OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char **gpu)
{
    *gpu = gpus[index];
    return word(*gpu, "open=") > 0 ? (int)word(*gpu, "open=") : OK;
}

int nvmlDeviceGetPciInfo_v3(const char *gpu, char *info)
{
    snprintf(info, 16, "0000:%02x:00.0", (unsigned char)((gpu - *gpus) / (long)sizeof *gpus));
    return OK;
}

int nvmlDeviceGetTotalEccErrors(const char *gpu, int type, int counter, unsigned long long *count)
{
    return type == 1 && counter == 0 ? answer(gpu, "ecc=", count) : INVALID_ARGUMENT;
}

int nvmlDeviceGetRemappedRows(const char *gpu, unsigned *corrected, unsigned *uncorrected,
                              unsigned *pending, unsigned *failed)
{
    if (word(gpu, "mig=") > 0)
        return UNKNOWN;
    *corrected = *uncorrected = 1;
    *pending = word(gpu, "pending=") != 0;
    *failed = word(gpu, "failed=") != 0;
    return word(gpu, "pending=") < 0 ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetRetiredPagesPendingStatus(const char *gpu, unsigned *pending)
{
    *pending = word(gpu, "retiring=") != 0;
    return word(gpu, "retiring=") < 0 ? NOT_SUPPORTED : OK;
}

/* The words of a field's value: its id is the first, its code the eighth, its number the ninth. */
int nvmlDeviceGetFieldValues(const char *gpu, int count, unsigned *value)
{
    value[7] = count == 1 && value[0] == 230 && word(gpu, "recovery=") >= 0 ? OK : NOT_SUPPORTED;
    value[8] = (unsigned)word(gpu, "recovery=");
    return OK;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const char *gpu, unsigned long long *reasons)
{
    return answer(gpu, "clocks=", reasons);
}

int nvmlDeviceGetNvLinkState(const char *gpu, unsigned link, unsigned *active)
{
    *active = (long)link < word(gpu, "links=");
    return word(gpu, "links=") < 0 ? NOT_SUPPORTED : link < 18 ? OK : INVALID_ARGUMENT;
}

int nvmlDeviceGetMigMode(const char *gpu, unsigned *mode, unsigned *next_mode)
{
    *mode = *next_mode = 1;
    return word(gpu, "mig=") < 0 ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetMaxMigDeviceCount(const char *gpu, unsigned *count)
{
    *count = 7;
    return OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const char *gpu, unsigned index, const char **instance)
{
    *instance = gpu;
    return (long)index < word(gpu, "mig=") ? OK : NOT_FOUND;
}
