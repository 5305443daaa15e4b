/* The node's processes, from /proc/PID/status: unlike cmdline, reading it never waits for a
 * process that is stuck. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct task {
    pid_t pid, parent;
    uid_t uid; /* effective, as ps shows it */
    uid_t real_uid;
    char name[64];
    char state;  /* R, S, D...; Z only when its last thread has ended */
    bool killed; /* SIGKILL is pending */
};

struct tasks {
    struct task *items;
    size_t count, room;
};

#define AUTO_TASKS CLEANUP(tasks_free)

bool task_read(const char *root, pid_t pid, struct task *task);
/* Zeroed if the process has ended. */
struct task_start {
    int64_t age;
    uint64_t instance; /* differs between processes, and after an exec */
};
struct task_start task_start(const char *root, pid_t pid);
/* In order of pid. */
struct tasks tasks_read(const char *root);
const struct task *tasks_find(const struct tasks *tasks, pid_t pid);
void tasks_free(struct tasks *tasks);
/* Whether it is that program, started by root or by user. Anyone can give a process the name. */
bool task_is_program(const char *root, const struct task *task, const char *name, uid_t user);
/* The path that it was loaded from, or NULL if we may not know. The caller frees it. */
char *task_program(const char *root, pid_t pid);
/* The owner's name, or the number if it has none. May ask a directory. The caller frees it. */
char *task_owner(const struct task *task);
