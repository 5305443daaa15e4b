#include "common/slurm/launch_conf.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"

enum { MAX_PLUGSTACK_FILES = 64, MAX_PLUGSTACK_SIZE = 1 << 20 };

/* As in Slurm, the last line that covers the node wins. */
static void take_line(struct job_container *container, const struct kv_line *line,
                      const struct slurm_node *node)
{
    bool for_all = kv_is(line, "BasePath");
    if (!for_all && !(kv_is(line, "NodeName") && hostlist_find(line->value, node->name) >= 0))
        return;
    AUTO_FREE char *base_path = for_all ? xstrdup(line->value) : kv_get(line, "BasePath");
    AUTO_FREE char *init_script = kv_get(line, "InitScript");
    xreplace(&container->base_path, base_path);
    xreplace(&container->init_script, init_script ?: container->init_script);
}

bool job_container_is_on(const struct slurm_conf *conf)
{
    return strstr(
        slurm_conf_get(conf, "NamespaceType", slurm_conf_get(conf, "JobContainerType", "")),
        "tmpfs");
}

struct job_container job_container_read(const struct slurm_conf *conf,
                                        const struct slurm_node *node)
{
    struct job_container container = {0};
    if (!job_container_is_on(conf))
        return container;
    AUTO_FREE char *path = slurm_conf_sibling(conf, "job_container.conf");
    CLEANUP(kv_free) struct kv_file file = {0};
    struct err ignored;
    if (kv_read(&file, path, &ignored) == 0)
        vec_each (line, &file.lines)
            take_line(&container, line, node);
    AUTO_FREE char *written = container.base_path;
    if (written && *written == '/') { /* else it is "none" */
        container.base_path = slurm_conf_node_path(conf, node, "BasePath", written);
        return container;
    }
    free(container.init_script);
    return (struct job_container){0};
}

void job_container_free(struct job_container *container)
{
    free(container->base_path);
    free(container->init_script);
}

static void add_includes(struct strings *files, const char *from, const char *pattern)
{
    AUTO_FREE char *whole = file_beside(from, pattern);
    glob_t found = {0};
    if (glob(whole, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && files->count < MAX_PLUGSTACK_FILES; i++)
            if (!strings_have(files, found.gl_pathv[i]))
                strings_add(files, found.gl_pathv[i]);
    globfree(&found);
}

struct strings plugstack_required(const struct slurm_conf *conf)
{
    struct strings required = {0};
    AUTO_STRINGS struct strings files = {0};
    vec_push(&files,
             slurm_conf_sibling(conf, slurm_conf_get(conf, "PlugStackConfig", "plugstack.conf")));
    for (size_t i = 0; i < files.count; i++) {
        struct err ignored;
        AUTO_FREE char *text = file_read(files.items[i], MAX_PLUGSTACK_SIZE, NULL, &ignored);
        AUTO_STRINGS struct strings lines = {0};
        strings_split(&lines, text ?: "", "\n");
        vec_each (line, &lines) {
            AUTO_STRINGS struct strings words = {0};
            *strchrnul(*line, '#') = '\0';
            /* To Slurm a carriage return is part of the name, and so the plugin is missing. */
            strings_split(&words, *line, " \t");
            if (words.count >= 2 && text_is(words.items[0], "required"))
                strings_add(&required, words.items[1]);
            if (words.count >= 2 && text_is(words.items[0], "include"))
                add_includes(&files, files.items[i], words.items[1]);
        }
    }
    return required;
}
