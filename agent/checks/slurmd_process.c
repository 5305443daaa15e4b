#include "agent/checks/slurmd_process.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/sys/tasks.h"
#include "common/file.h"
#include "common/text.h"

enum { MAX_WORDS_SIZE = 1 << 20 };

struct strings process_words(pid_t pid, const char *file)
{
    AUTO_FREE char *path = xformat("/proc/%d/%s", pid, file);
    struct strings words = {0};
    size_t length = 0;
    struct err ignored;
    AUTO_FREE char *text = file_read(path, MAX_WORDS_SIZE, &length, &ignored);
    for (const char *word = text; text && word < text + length; word += strlen(word) + 1)
        strings_add(&words, word);
    return words;
}

const char *words_value(const struct strings *words, const char *prefix)
{
    vec_each (word, words) {
        const char *rest = text_after(*word, prefix);
        bool is_last = word + 1 == words->items + words->count;
        if (rest)
            return *rest || *prefix != '-' || is_last ? rest : word[1];
    }
    return NULL;
}

/* A container may hold a slurmd of its own, and one host may run several, each with -N. */
static bool is_ours(const struct setup *setup, pid_t pid)
{
    char path[64];
    struct stat network, own_network;
    text_format(path, sizeof path, "/proc/%d/ns/net", pid);
    if (stat(path, &network) == 0 && stat("/proc/self/ns/net", &own_network) == 0 &&
        network.st_ino != own_network.st_ino)
        return false;
    AUTO_STRINGS struct strings words = process_words(pid, "cmdline");
    return text_is(words_value(&words, "-N") ?: setup->node.name, setup->node.name);
}

static bool inspect(const struct setup *setup, pid_t pid, struct slurmd *slurmd)
{
    char name[32];
    struct task task;
    if (pid <= 0 || !file_peek(name, sizeof name, "/proc/%d/comm", pid) ||
        !text_is(name, "slurmd") || !task_read("", pid, &task) || strchr("ZX", task.state) ||
        !task_is_program("", &task, "slurmd", slurm_conf_uid(&setup->slurm, "SlurmdUser")) ||
        !is_ours(setup, pid))
        return false;
    struct task_start start = task_start("", pid);
    *slurmd = (struct slurmd){pid, task.state, start.age, start.instance};
    return true;
}

static pid_t first_pid_in(const char *path)
{
    char text[32];
    file_peek(text, sizeof text, "%s", path);
    return (pid_t)strtol(text, NULL, 10);
}

/* Under systemd there may be no pid file. Reading all of /proc is the last resort. */
bool slurmd_find(const struct setup *setup, pid_t remembered, struct slurmd *slurmd)
{
    AUTO_FREE char *pid_file =
        slurm_conf_node_path(&setup->slurm, &setup->node, "SlurmdPidFile", "/var/run/slurmd.pid");
    if (inspect(setup, remembered, slurmd) || inspect(setup, first_pid_in(pid_file), slurmd) ||
        inspect(setup, first_pid_in("/sys/fs/cgroup/system.slice/slurmd.service/cgroup.procs"),
                slurmd))
        return true;
    DIR *processes = opendir("/proc");
    bool found = false;
    for (const struct dirent *entry; processes && !found && (entry = readdir(processes));)
        found = inspect(setup, (pid_t)strtol(entry->d_name, NULL, 10), slurmd);
    if (processes)
        closedir(processes);
    return found;
}
