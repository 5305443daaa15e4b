#include "cli/nhc/builtins.h"

#include <string.h>
#include <unistd.h>

#include "common/text.h"

#define MOUNT_OPTIONS "0rs:t:o:O:e:E:f:F:"
#define PS_OPTIONS "0aAfm:u:e:kKr:ls"

static const struct builtin {
    const char *names; /* without "check_" */
    converter *convert;
    const char *options;    /* for getopt */
    const char *repairs;    /* those of them that change the node */
    const char *variables;  /* that steer it in NHC, and have no equivalent */
    const char *difference; /* that holds for every such line */
} builtins[] = {
    {"fs_mount,fs_mount_rw,fs_mount_ro", convert_mount, MOUNT_OPTIONS, "reE",
     .difference = "A mount must also answer: NHC reads only the mount table."},
    {"fs_free,fs_used,fs_ifree,fs_iused", convert_space, .variables = "DF_CMD,DFI_CMD"},
    {"hw_cpuinfo", convert_cpuinfo},
    {"ps_loadavg", convert_load},
    {"hw_physmem,hw_swap", convert_memory_size},
    {"hw_physmem_free,hw_swap_free,hw_mem_free", convert_memory_free,
     .difference = "Free memory is MemAvailable, which leaves out files in tmpfs."},
    {"hw_mcelog", convert_mcelog, .variables = "MCELOG,MCELOG_ARGS"},
    {"hw_eth,hw_gm", convert_eth},
    {"hw_ib", convert_ib,
     .difference = "An InfiniBand port may be faster than its Rate; NHC wants it exactly."},
    {"nv_healthmon,nvsmi_healthmon", convert_gpu,
     .variables =
         "NVIDIA_HEALTHMON,NVIDIA_HEALTHMON_ARGS,NVIDIA_SMI_HEALTHMON,NVIDIA_SMI_HEALTHMON_ARGS",
     .difference = "The gpu check also counts the GPUs against slurm.conf."},
    {"ps_service", convert_service, "0E:SVcd:e:fkm:rsu:v", "ESckers"},
    {"ps_daemon,ps_blacklist", convert_daemon},
    {"ps_unauth_users,ps_userproc_lineage", convert_stray,
     "c:u:n:p:", .variables = "RM_DAEMON_MATCH"},
    {"file_test", convert_file_test, "!abcdefghkprstuwxOGLSN"},
    {"file_stat", convert_file_stat, "u:U:g:G:m:M:t:T:d:D:n:o:N:O:"},
    {"file_contents", convert_file_contents},
    {"dmi_data_match,dmi_raw_data_match", convert_dmi, "!nh:t:"},
    {"cmd_output,cmd_status", convert_command, "t:r:m:M:C:O:e:"},
    {"cmd_dmesg", convert_dmesg, "t:r:m:M:O:e:", .variables = "NHC_DMESG_CMD"},
    {"net_ping", convert_ping, "I:W:c:i:s:t:w:"},
    {"ps_cpu,ps_mem,ps_physmem,ps_time", delegate, PS_OPTIONS, "ekKr"},
    {"net_socket", delegate, "0a!n:p:l:r:s:t:u:d:e:E:", "eE"},
    {"fs_size,fs_inodes,hw_mem,ps_kswapd", delegate},
    {"moab_sched,moab_rm,moab_torque"},
};

static void read_options(struct call *call, const char *letters)
{
    AUTO_FREE char *specification = xformat("+:%s", letters);
    int count = (int)(call->words.all.count - call->first);
    optind = 0;
    for (int letter;
         (letter = getopt(count, call->words.all.items + call->first, specification)) != -1;) {
        if (letter == '?' || letter == ':')
            call_refuse(call, letter == '?' ? "it has no option -%c" : "-%c needs a value", optopt);
        else
            vec_push(&call->options, (struct call_option){(char)letter, optarg ?: ""});
    }
    call->operands = call->first + (size_t)optind;
}

static void convert_builtin(struct call *call, const struct builtin *builtin)
{
    if (builtin->options)
        read_options(call, builtin->options);
    if (*call->refusal.text)
        return;
    vec_each (option, &call->options) {
        if (!strchr(builtin->repairs ?: "", option->letter))
            continue;
        if (builtin->convert == delegate)
            call_refuse(call, "-%c changes the node, which shealth never does", option->letter);
        call_note(call, "left out: -%c, since shealth starts, stops and remounts nothing",
                  option->letter);
    }
    if (call_option(call, '0'))
        call_warn_only(call, "with -0, NHC only logs");
    AUTO_STRINGS struct strings variables = {0};
    strings_split(&variables, builtin->variables ?: "", ",");
    vec_each (name, &variables)
        if (call_variable(call, *name))
            call_note(call, "left out: $%s, which has no equivalent", *name);
    call->difference = builtin->difference;
    if (builtin->convert)
        builtin->convert(call);
    else
        call_refuse(call, "it checks Moab, not Slurm");
}

void builtins_convert(struct call *call)
{
    const char *name = text_after(call->name, "check_");
    call->operands = call->first + 1;
    if (call->words.per && !text_is(name, "ps_loadavg")) {
        call_refuse(call, "it depends on each node's number of %ss", call->words.per);
        return;
    }
    for (size_t i = 0; name && i < LENGTH(builtins); i++) {
        AUTO_STRINGS struct strings names = {0};
        strings_split(&names, builtins[i].names, ",");
        if (strings_have(&names, name)) {
            convert_builtin(call, &builtins[i]);
            return;
        }
    }
    const char *program = basename(call->name);
    if (!strcasestr(program, "check") && !strcasestr(program, "health") &&
        !strcasestr(program, "test"))
        call_refuse(call, "%.60s is not named like a check, and may change the node", program);
    else if (*call->name == '/')
        convert_program(call);
    else
        delegate(call);
}
