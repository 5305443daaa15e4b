#include "agent/sys/file_owners.h"

#include <fts.h>
#include <glob.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "common/units.h"

enum { NAMED_OWNERS = 3, BLOCK_SIZE = 512 };

struct owner {
    uid_t uid;
    double bytes, deleted_bytes;
    size_t files;
};

struct survey {
    dev_t device;
    int64_t deadline;
    bool cut_short;
    VEC(struct owner) owners;
    VEC(ino_t) deleted;
};

static bool has_time(struct survey *survey)
{
    survey->cut_short |= clock_steady() >= survey->deadline;
    return !survey->cut_short;
}

static void count_file(struct survey *survey, const struct stat *file)
{
    struct owner *owner = NULL;
    vec_each (known, &survey->owners)
        owner = known->uid == file->st_uid ? known : owner;
    if (!owner) {
        vec_push(&survey->owners, (struct owner){file->st_uid});
        owner = &survey->owners.items[survey->owners.count - 1];
    }
    double bytes = (double)file->st_blocks * BLOCK_SIZE;
    owner->files++;
    owner->bytes +=
        S_ISREG(file->st_mode) && file->st_nlink ? bytes / (double)file->st_nlink : bytes;
    owner->deleted_bytes += file->st_nlink ? 0 : bytes;
}

static void count_tree(struct survey *survey, const char *path)
{
    FTS *tree = fts_open((char *[]){(char *)path, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
    if (!tree)
        return;
    /* glibc leaks if the tree is closed before its first read. */
    for (const FTSENT *entry; (entry = fts_read(tree)) && has_time(survey);) {
        int kind = entry->fts_info;
        bool has_status = kind == FTS_F || kind == FTS_D || kind == FTS_SL || kind == FTS_DEFAULT;
        if (has_status && entry->fts_level > 0 && entry->fts_statp->st_dev == survey->device)
            count_file(survey, entry->fts_statp);
    }
    fts_close(tree);
}

static bool is_new_deleted_file(struct survey *survey, const struct stat *file)
{
    if (file->st_dev != survey->device || file->st_nlink)
        return false;
    vec_each (inode, &survey->deleted)
        if (*inode == file->st_ino)
            return false;
    vec_push(&survey->deleted, file->st_ino);
    return true;
}

/* These take room, and du does not show them. The link is read first, since stat() on a file of a
 * dead server would hang. */
static void count_deleted(struct survey *survey, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    glob_t links = {0};
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; real && i < links.gl_pathc && has_time(survey); i++) {
        char target[PATH_MAX] = "";
        struct stat file;
        if (readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
            text_after(target, real) && strstr(target, " (deleted)") &&
            stat(links.gl_pathv[i], &file) == 0 && is_new_deleted_file(survey, &file))
            count_file(survey, &file);
    }
    globfree(&links);
}

static int most_first(const void *left, const void *right, void *by_count)
{
    const struct owner *a = left, *b = right;
    if (*(bool *)by_count)
        return (a->files < b->files) - (a->files > b->files);
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static void describe_owner(const struct owner *owner, char text[DETAIL_SIZE])
{
    const struct passwd *user = getpwuid(owner->uid);
    text_append(text, DETAIL_SIZE, "%.32s has %s in %zu file%s",
                user ? user->pw_name : SUMMARY("uid %u", owner->uid),
                units_bytes(owner->bytes).text, owner->files, text_plural(owner->files));
    if (owner->deleted_bytes > 0)
        text_append(text, DETAIL_SIZE, " (%s deleted but still open)",
                    units_bytes(owner->deleted_bytes).text);
}

void file_owners_describe(const char *path, bool by_count, int64_t deadline, char text[DETAIL_SIZE])
{
    *text = '\0';
    struct stat top;
    if (stat(path, &top) < 0)
        return;
    struct survey survey = {top.st_dev, deadline};
    count_deleted(&survey, path);
    count_tree(&survey, path);
    if (survey.owners.count)
        qsort_r(survey.owners.items, survey.owners.count, sizeof(struct owner), most_first,
                &by_count);
    text_format(text, DETAIL_SIZE, "in %s%s: %s", path,
                survey.cut_short ? ", as far as there was time to count" : "",
                survey.owners.count ? "" : "no files");
    for (size_t i = 0; i < survey.owners.count && i < NAMED_OWNERS; i++) {
        text_append(text, DETAIL_SIZE, "%s", i ? ", " : "");
        describe_owner(&survey.owners.items[i], text);
    }
    free(survey.owners.items);
    free(survey.deleted.items);
}
