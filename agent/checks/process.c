/* A process is running, or must not be. */
#include <fcntl.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/sys/tasks.h"
#include "common/text.h"

struct memory {
    pid_t pid; /* saves reading all of /proc */
};

struct search {
    const struct probe *probe;
    char other_owner[64]; /* of a process that fits in all else */
    bool nameless_owner;
};

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* As ps shows it. */
static void read_command_line(const char *root, const struct task *task, char *line, size_t size)
{
    AUTO_FREE char *path = xformat("%s/proc/%d/cmdline", root, task->pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = read(fd, line, size - 1);
    line[MAX(got, 0)] = '\0';
    for (ssize_t i = 0; i < got; i++)
        line[i] = line[i] ?: ' ';
    if (!*text_trim(line))
        text_format(line, size, "[%s]", task->name);
}

static bool command_fits(const struct probe *probe, const struct task *task)
{
    const char *command = check_text(probe->check, "Command");
    const char *pattern = check_text(probe->check, "Match");
    bool named = fits(command, task->name);
    if (named && !pattern)
        return true;
    /* The kernel keeps only 15 characters of a name. */
    char line[4096];
    read_command_line(probe->root, task, line, sizeof line);
    AUTO_FREE char *program = xstrndup(line, strcspn(line, " "));
    if (!named && !fits(command, program) && !fits(command, basename(program)))
        return false;
    regex_t regex;
    if (!pattern || regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return !pattern;
    bool matches = regexec(&regex, line, 0, NULL, 0) == 0;
    regfree(&regex);
    return matches;
}

static bool is_wanted(struct search *search, const struct task *task)
{
    const char *user = check_text(search->probe->check, "User");
    if (task->state == 'Z' || !command_fits(search->probe, task))
        return false;
    if (!user)
        return true;
    bool by_number = !user[strspn(user, "0123456789")];
    AUTO_FREE char *owner = by_number ? xformat("%u", task->uid) : task_owner(task);
    if (!by_number && !owner[strspn(owner, "0123456789")]) {
        search->nameless_owner = true;
        return false;
    }
    text_copy(search->other_owner, sizeof search->other_owner, owner);
    return fits(user, owner);
}

static bool find(struct search *search, pid_t remembered, struct task *found)
{
    const char *root = search->probe->root;
    if (remembered && task_read(root, remembered, found) && is_wanted(search, found))
        return true;
    AUTO_TASKS struct tasks tasks = tasks_read(root);
    vec_each (task, &tasks)
        if (is_wanted(search, task)) {
            *found = *task;
            return true;
        }
    return false;
}

static void probe_process(const struct probe *probe, struct result *result)
{
    const struct check *check = probe->check;
    const char *name = check_text(check, "Name") ?: check_text(check, "Command");
    struct memory *memory = probe->memory;
    struct search search = {probe};
    struct task task;
    bool running = find(&search, memory->pid, &task), should = check_flag(check, "Running");
    enum health health = running == should ? HEALTH_OK : HEALTH_FAIL;
    result->watch_pid = memory->pid = running ? task.pid : 0;
    if (running)
        result_set(result, health, SUMMARY("%s running", name), "pid %d, uid %u%s", task.pid,
                   task.uid, should ? "" : "; it must not");
    else if (search.nameless_owner && should)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", name),
                   "it runs, but its owner's name cannot be looked up");
    else if (*search.other_owner && should)
        result_set(result, health, SUMMARY("%s wrong user", name), "runs as %s, expected %s",
                   search.other_owner, check_text(check, "User"));
    else
        result_set(result, health, SUMMARY("%s not running", name), "no such process");
}

const struct prober process_prober = {
    .type = &check_process,
    .probe = probe_process,
    .memory_size = sizeof(struct memory),
};
