/* check_hw_*, the load average and the GPU checks. */
#include <stdlib.h>
#include <string.h>

#include "cli/nhc/builtins.h"
#include "common/text.h"

#define MIB 0x1p20

void convert_cpuinfo(struct call *call)
{
    const char *sockets = call_operand(call, 0), *cores = call_operand(call, 1);
    const char *threads = call_operand(call, 2);
    /* Where /proc/cpuinfo names no sockets, as on Arm, NHC takes each CPU for one. */
    bool miscounted = text_is(cores, "0") || (threads && text_is(sockets, threads));
    if (miscounted)
        call_note(call, "left out: sockets and cores, which NHC miscounts on such a node");
    call_add(call, &check_cpu, "Sockets", miscounted ? NULL : sockets, "Cores",
             miscounted ? NULL : cores, "Threads", threads, NULL);
}

void convert_load(struct call *call)
{
    static const char *const keys[] = {"MaxLoad", "MaxLoad5", "MaxLoad15"};
    size_t limits = 0;
    call_add(call, &check_cpu, "LoadPer", call->words.per ?: "node", NULL);
    for (size_t i = 0; i < LENGTH(keys); i++) {
        const char *limit = call_operand(call, i);
        if (!limit)
            continue;
        limits++;
        call_set(call, keys[i], "%s", limit);
        if (strchr(limit, '.') && !call->words.per)
            call_warn_only(call, "NHC cannot read a fraction, so the limit was never in force");
    }
    if (call->words.per && call->words.scaled != limits)
        call_refuse(call, "only some of its limits depend on the node; write a line for each");
}

void convert_memory_size(struct call *call)
{
    bool swap = strstr(call->name, "swap");
    double min = call_size(call, call_operand(call, 0));
    double max = call_size(call, call_operand(call, 1));
    const char *fudge = call_operand(call, 2);
    if (fudge && strchr(fudge, '%')) {
        /* Of the actual total. Rounded outwards, to keep the numbers short. */
        double share = strtod(fudge, NULL) / 100;
        if (!(share >= 0 && share <= 0.75)) {
            call_refuse(call, "a margin of %.20s leaves nothing to check", fudge);
            return;
        }
        min = (double)(int64_t)(min / (1 + share) / MIB) * MIB;
        max = (double)(int64_t)((max / (1 - share) + MIB - 1) / MIB) * MIB;
    } else if (fudge) {
        min -= call_size(call, fudge);
        max += call_size(call, fudge);
    }
    call_add(call, &check_memory, NULL);
    if (min > 0)
        call_set_size(call, swap ? "MinSwap" : "MinTotal", min);
    call_set_size(call, swap ? "MaxSwap" : "MaxTotal", max);
}

void convert_memory_free(struct call *call)
{
    const char *key = strstr(call->name, "physmem") ? "MinAvailable"
                      : strstr(call->name, "swap")  ? "MinSwapFree"
                                                    : "MinAvailableWithSwap";
    call_add(call, &check_memory, NULL);
    call_set_size(call, key, call_size(call, call_operand(call, 0)));
}

void convert_mcelog(struct call *call)
{
    const char *corrected = call_variable(call, "MCELOG_MAX_CORRECTED_RATE") ?: "";
    const char *uncorrected = call_variable(call, "MCELOG_MAX_UNCORRECTED_RATE") ?: "";
    bool tolerates = strtod(uncorrected, NULL) > 0;
    call_add(call, &check_memory, "OnEcc", tolerates ? "warn" : "drain", "WarnCorrected",
             *corrected ? corrected : "9", NULL);
    if (tolerates)
        call_note(call, "OnEcc=warn: shealth cannot allow %.20s uncorrected errors a day",
                  uncorrected);
    call_note(call, "corrected errors only warn: EDAC counts them since boot, mcelog by the day");
}

void convert_eth(struct call *call)
{
    if (call_operand(call, 0))
        call_add(call, &check_link, "Interface", call_operand(call, 0), NULL);
}

void convert_ib(struct call *call)
{
    const char *port = call_operand(call, 1);
    bool one_port = port && strchr(port, ':') && !strpbrk(port, "*?[");
    call_add(call, &check_infiniband, "Port", port, "Ports", one_port ? NULL : "1", "Rate",
             call_operand(call, 0), NULL);
}

void convert_gpu(struct call *call)
{
    call_add(call, &check_gpu, NULL);
    if (text_is(call->name, "check_nv_healthmon"))
        call_note(call, "the gpu check asks the driver, and runs no diagnostic program");
}
