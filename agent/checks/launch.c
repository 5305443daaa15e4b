/* All that slurmd and slurmstepd need to start any job is there. Most of it they open anew for each
 * job, so when it is gone the node stays idle, and takes and fails one job after another. */
#include "agent/checks/launch.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/sys/sysfs.h"
#include "agent/sys/tasks.h"
#include "common/file.h"
#include "common/slurm/launch_conf.h"
#include "common/text.h"
#include "common/units.h"

/* Slurm's library, and the plugins without which slurmstepd does not start. */
static struct strings libraries_of(pid_t pid)
{
    static const char *const prefixes[] = {"libslurmfull", "auth_", "proctrack_"};
    struct strings libraries = {0};
    AUTO_FREE char *path = xformat("/proc/%d/maps", pid);
    AUTO_FCLOSE FILE *maps = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        char *file = strchr(line, '/'), *end = file ? strstr(strrchr(file, '/'), ".so") : NULL;
        if (!end)
            continue;
        end[strcspn(end, " \n")] = '\0';
        for (size_t i = 0; i < LENGTH(prefixes); i++)
            if (text_after(strrchr(file, '/') + 1, prefixes[i]) && !strings_have(&libraries, file))
                strings_add(&libraries, file);
    }
    return libraries;
}

/* Without -d the path is compiled in. It is beside slurmd unless that was moved, so any of the
 * places that it can be will do. */
static char *locate_stepd(struct launch *launch, const struct strings *libraries)
{
    AUTO_STRINGS struct strings words = process_words(launch->slurmd.pid, "cmdline");
    const char *named = words_value(&words, "-d");
    if (named)
        return *named == '/' ? xstrdup(named) : NULL;
    AUTO_STRINGS struct strings places = {0};
    vec_push(&places, file_beside(launch->program, "slurmstepd"));
    if (words.count && **words.items == '/')
        vec_push(&places, file_beside(*words.items, "slurmstepd"));
    vec_each (library, libraries)
        for (const char *lib = *library; (lib = strstr(lib, "/lib")); lib++)
            vec_push(&places, xformat("%.*s/sbin/slurmstepd", (int)(lib - *library), *library));
    vec_each (place, &places)
        if (launch_may_exist(launch, *place))
            return xstrdup(*place);
    return xstrdup(*places.items);
}

static void judge_installation(struct launch *launch, const struct strings *libraries)
{
    AUTO_FREE char *stepd = locate_stepd(launch, libraries);
    if (stepd)
        launch_judge_program(launch, NEEDED, "slurmstepd", stepd, false);
    /* After an upgrade, the new slurmstepd has files of its own. */
    if (!launch->replaced)
        vec_each (library, libraries)
            launch_judge_file(launch, NEEDED, strrchr(*library, '/') + 1, *library);
}

/* The value is a pattern. Before 24.05, only the last of several lines counts. */
static void judge_scripts(struct launch *launch, const char *key, enum need need)
{
    const struct slurm_conf *slurm = &launch->probe->setup->slurm;
    vec_each (line, &slurm->settings) {
        if (!kv_is(*line, key) || !*(*line)->value)
            continue;
        enum need own = text_is((*line)->value, slurm_conf_get(slurm, key, "")) ? need : WANTED;
        AUTO_FREE char *pattern = slurm_conf_sibling(slurm, (*line)->value);
        AUTO_FREE char *directory = xstrdup(pattern);
        AUTO_STRINGS struct strings scripts = {0};
        text_copy(launch->memory->pending, sizeof launch->memory->pending, pattern);
        sysfs_list(&scripts, "%s", pattern);
        if (!scripts.count)
            launch_judge_file(launch, own, key, pattern);
        vec_each (script, &scripts)
            launch_judge_program(launch, own, key, *script, false);
    }
}

static void judge_task_script(struct launch *launch, const char *key, enum need need)
{
    const struct slurm_conf *slurm = &launch->probe->setup->slurm;
    const char *value = slurm_conf_get(slurm, key, NULL);
    AUTO_FREE char *path = value ? slurm_conf_sibling(slurm, value) : NULL;
    if (path)
        launch_judge_program(launch, need, key, path, true);
}

static bool is_in_plugin_dir(struct launch *launch, const char *name,
                             const struct strings *libraries)
{
    AUTO_STRINGS struct strings paths = {0};
    AUTO_STRINGS struct strings directories = {0};
    strings_split(&directories, slurm_conf_get(&launch->probe->setup->slurm, "PluginDir", ""), ":");
    vec_each (directory, &directories)
        vec_push(&paths, xformat("%s/%s", *directory, name));
    vec_each (library, libraries)
        vec_push(&paths, file_beside(*library, name));
    vec_each (path, &paths)
        if (launch_may_exist(launch, *path))
            return true;
    return !paths.count;
}

static void judge_spank(struct launch *launch, const struct strings *libraries)
{
    AUTO_STRINGS struct strings plugins = plugstack_required(&launch->probe->setup->slurm);
    vec_each (plugin, &plugins) {
        if (**plugin == '/')
            launch_judge_file(launch, NEEDED_BY_CONF, "SPANK plugin", *plugin);
        else if (!is_in_plugin_dir(launch, *plugin, libraries)) /* the loader may yet find it */
            launch_fault(launch, WANTED, "SPANK plugin missing",
                         "%s is required, and not in PluginDir", *plugin);
    }
}

static void judge_container(struct launch *launch)
{
    const struct setup *setup = launch->probe->setup;
    CLEANUP(job_container_free)
    struct job_container container = job_container_read(&setup->slurm, &setup->node);
    if (!container.base_path)
        return;
    AUTO_FREE char *path = slurm_conf_sibling(&setup->slurm, "job_container.conf");
    if (launch->slurmd.pid && launch_file_is_newer(launch, path))
        launch->unread_by_slurmd = "job_container.conf";
    launch_judge_base_path(launch, container.base_path);
    if (container.init_script)
        launch_judge_program(launch, NEEDED_BY_CONF, "InitScript", container.init_script, false);
    launch->unread_by_slurmd = NULL;
}

static bool is_same_file(pid_t pid, const char *link, const char *path)
{
    AUTO_FREE char *its_path = xformat("/proc/%d/%s", pid, link);
    struct stat its, ours;
    return stat(its_path, &its) == 0 && stat(path, &ours) == 0 && its.st_ino == ours.st_ino &&
           its.st_dev == ours.st_dev;
}

static void judge_way(struct launch *launch)
{
    AUTO_STRINGS struct strings libraries = {0};
    if (launch->program) {
        libraries = libraries_of(launch->slurmd.pid);
        launch->replaced = !launch_may_exist(launch, launch->program) ||
                           !is_same_file(launch->slurmd.pid, "exe", launch->program);
        judge_installation(launch, &libraries);
    }
    judge_scripts(launch, "Prolog", NEEDED_BY_CONF);
    judge_task_script(launch, "TaskProlog", NEEDED_BY_CONF);
    judge_spank(launch, &libraries);
    judge_container(launch);
    if (!launch->probe->quick) {
        judge_scripts(launch, "Epilog", WANTED);
        judge_task_script(launch, "TaskEpilog", WANTED);
    }
    *launch->memory->pending = '\0';
}

static void probe_launch(const struct probe *probe, struct result *result)
{
    struct launch launch = {.probe = probe, .memory = probe->memory, .result = result};
    *launch.memory->pending = '\0';
    slurmd_find(probe->setup, launch.memory->slurmd, &launch.slurmd);
    pid_t pid = launch.slurmd.pid;
    AUTO_FREE char *program = launch.program = pid ? task_program("", pid) : NULL;
    if (program && !is_same_file(pid, "root", "/")) {
        result_set(result, HEALTH_OK, "launch not examined", "slurmd has a root of its own");
        return;
    }
    judge_way(&launch);
    if (probe->quick)
        result->skipped = result->status != HEALTH_FAIL;
    else if (pid)
        launch_judge_slurmd(&launch);
    launch.memory->slurmd = pid;
    result_set(result, HEALTH_OK, "launch path intact", "%s",
               program ? "slurmstepd, plugins and scripts"
               : pid   ? "scripts; only root can find slurmstepd"
                       : "scripts; slurmd is not running");
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    const struct launch_memory *memory = probe->memory;
    if (*memory->pending)
        result_set(result, memory->pending_only_warns ? HEALTH_WARN : HEALTH_FAIL,
                   "launch path hung", "%.*s: no answer for %s", SUMMARY_SIZE, memory->pending,
                   units_duration(waited).text);
    else
        result_set(result, HEALTH_UNKNOWN, "launch not checked", "no answer for %s",
                   units_duration(waited).text);
    result->scope = SCOPE_SHARED;
}

const struct prober launch_prober = {
    .type = &check_launch,
    .probe = probe_launch,
    .timed_out = timed_out,
    .memory_size = sizeof(struct launch_memory),
    .before_jobs = true,
};
