#include "common/keyvalue.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

#define BLANKS " \t\v\f"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Nearly always there are none, and on a file of 16,000 lines the calls to strspn would show. */
static char *skip_blanks(char *s)
{
    return (unsigned char)*s > ' ' ? s : s + strspn(s, BLANKS);
}

int kv_next(char **cursor, char **key, char **value, struct err *err)
{
    char *start = skip_blanks(*cursor), *key_end = start;
    if (!*start)
        return 0;
    while (isalnum((unsigned char)*key_end) || *key_end == '_' || *key_end == '.')
        key_end++;
    char *s = skip_blanks(key_end);
    if (*s == '+' || *s == '-' || *s == '*' || *s == '/')
        s++;
    if (key_end == start || *s != '=')
        return err_set(err, "expected Key=value at '%.40s'", start);
    s = skip_blanks(s + 1);
    bool quoted = *s == '"';
    char *end = quoted ? strchr(++s, '"') : s + strcspn(s, BLANKS);
    if (!end)
        return err_set(err, "the quotes are not closed in '%.40s'", start);
    *cursor = *end ? end + 1 : end;
    *key_end = *end = '\0';
    *key = start;
    *value = s;
    return 1;
}

char *kv_get(const struct kv_line *line, const char *key)
{
    if (!strcasestr(line->rest, key))
        return NULL;
    AUTO_FREE char *copy = xstrdup(line->rest);
    char *cursor = copy, *name = NULL, *value = NULL, *last = NULL;
    struct err ignored;
    while (kv_next(&cursor, &name, &value, &ignored) > 0)
        if (strcasecmp(name, key) == 0)
            last = value;
    return last ? xstrdup(last) : NULL;
}

bool kv_is(const struct kv_line *line, const char *key)
{
    return line->key && strcasecmp(line->key, key) == 0;
}

/* Cuts one logical line off, in place, without its comment and escapes. */
static char *take_line(char **cursor, unsigned *number)
{
    char *line = *cursor, *in = line + strcspn(line, "\r\n#\\"), *out = in;
    for (bool continued = true; continued; ++*number) {
        continued = false;
        while (*in && *in != '\n' && *in != '\r' && *in != '#') {
            if (*in == '\\') {
                char after = *skip_blanks(in + 1);
                continued =
                    !after || after == '\r' || after == '\n' || (after == '#' && in[1] != '#');
                if (continued)
                    break;
                in++;
            }
            *out++ = *in++;
        }
        if (*in != '\n')
            in += strcspn(in, "\r\n");
        in += *in == '\r' && in[1] == '\n' ? 2 : *in != '\0';
    }
    *out = '\0';
    *cursor = in;
    return line;
}

static char *included_name(char *line)
{
    size_t length = strlen("Include");
    if (tolower((unsigned char)*line) != 'i' || strncasecmp(line, "Include", length) != 0 ||
        !isblank((unsigned char)line[length]))
        return NULL;
    return text_trim(line + length);
}

static char *with_cluster_name(const struct kv_file *file, const char *name)
{
    const char *mark = strstr(name, "%c");
    for (size_t i = mark ? file->lines.count : 0; i-- > 0;) {
        if (!kv_is(&file->lines.items[i], "ClusterName"))
            continue;
        AUTO_FREE char *cluster = xstrdup(file->lines.items[i].value);
        for (char *s = cluster; *s; s++)
            *s = (char)tolower((unsigned char)*s);
        return xformat("%.*s%s%s", (int)(mark - name), name, cluster, mark + 2);
    }
    return xstrdup(name);
}

/* Slurm 23.02 and later start from the main file's directory, 22.05 from the includer's. */
static char *included_path(const struct kv_file *file, const char *includer, const char *written)
{
    AUTO_FREE char *name = with_cluster_name(file, written);
    char *path = file_beside(file->sources.items[0].path, name);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return file_beside(includer, name);
}

static int stops_glob(const char *directory, int code)
{
    (void)directory;
    return code != ENOENT && code != ENOTDIR;
}

/* In an order that no locale changes. Fails if a directory cannot be read. */
static int list_matches(const char *pattern, struct strings *paths, uint64_t *hash)
{
    glob_t found = {0};
    int code = glob(pattern, GLOB_MARK | GLOB_NOSORT, stops_glob, &found);
    for (size_t i = 0; code == 0 && i < found.gl_pathc; i++)
        if (found.gl_pathv[i][strlen(found.gl_pathv[i]) - 1] != '/')
            strings_add(paths, found.gl_pathv[i]);
    globfree(&found);
    strings_sort(paths);
    *hash += code == GLOB_ABORTED;
    vec_each (path, paths)
        *hash = text_hash(*hash, *path);
    return code == GLOB_ABORTED ? -1 : 0;
}

/* It starts from the main file's directory, whose own name is no pattern. */
static char *pattern_of(const struct kv_file *file, const char *name)
{
    const char *main_path = file->sources.items[0].path;
    AUTO_FREE char *escaped = xcalloc(2 * strlen(main_path) + 1, 1);
    for (char *out = escaped; *main_path; *out++ = *main_path++)
        if (strchr("*?[\\", *main_path))
            *out++ = '\\';
    return file_beside(escaped, name);
}

static int list_included(struct kv_file *file, const char *includer, const char *name,
                         struct strings *paths, struct err *err)
{
    AUTO_FREE char *path = included_path(file, includer, name);
    if (!file->takes_globs || !strpbrk(name, "*?[") || access(path, F_OK) == 0) {
        strings_add(paths, path);
        return 0;
    }
    vec_push(&file->globs, pattern_of(file, name));
    if (list_matches(file->globs.items[file->globs.count - 1], paths, &file->matches) < 0)
        return err_set(err, "cannot list the directory of %s", path);
    return 0;
}

enum { UNREADABLE = 1 };

static int load_source(struct kv_file *file, const char *path, struct err *err)
{
    if (file->sources.count == KV_MAX_FILES)
        return err_set(err, "more than %d included files", KV_MAX_FILES);
    size_t length = 0;
    uint64_t stamp = file_stamp(path);
    struct stat status;
    /* To open a FIFO waits for a writer. A user may still name one, as in -f <(...). */
    bool is_fifo =
        file->sources.count && !stamp && stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    if (is_fifo)
        err_set(err, "cannot include %s: it is a FIFO, not a file", path);
    char *text = is_fifo ? NULL : file_read(path, KV_MAX_BYTES, &length, err);
    bool too_large = !text && !is_fifo && errno == EFBIG;
    vec_push(&file->sources, (struct kv_source){xstrdup(path), text ?: xstrdup(""), stamp});
    if (!text)
        return too_large ? -1 : UNREADABLE;
    if ((file->bytes += length) > KV_MAX_BYTES)
        return err_set(err, "more than %d MiB with the included files", KV_MAX_BYTES >> 20);
    if (strlen(text) != length)
        return err_set(err, "%s holds NUL bytes; if it is UTF-16, save it as UTF-8", path);
    return 0;
}

static int split_last_source(struct kv_file *file, unsigned depth, struct err *err);

static int include(struct kv_file *file, const struct kv_line *line, unsigned depth,
                   struct err *err)
{
    if (depth == KV_MAX_DEPTH)
        return err_set(err,
                       "%s:%u: Include is nested more than %d deep; does a file include itself?",
                       line->file, line->number, KV_MAX_DEPTH);
    if (file->globs.count == KV_MAX_FILES)
        return err_set(err, "%s:%u: more than %d globs", line->file, line->number, KV_MAX_FILES);
    AUTO_STRINGS struct strings paths = {0};
    if (list_included(file, line->file, line->value, &paths, err) < 0)
        vec_push(&file->skipped, xformat("%s:%u: %s", line->file, line->number, err->text));
    vec_each (path, &paths) {
        int status = load_source(file, *path, err);
        if (status != 0)
            err_wrap(err, "%s:%u", line->file, line->number);
        if (status == UNREADABLE)
            strings_add(&file->skipped, err->text);
        else if (status < 0 || split_last_source(file, depth + 1, err) < 0)
            return -1;
    }
    return 0;
}

static int split_last_source(struct kv_file *file, unsigned depth, struct err *err)
{
    struct kv_source source = file->sources.items[file->sources.count - 1];
    char *cursor = source.text + (text_after(source.text, "\xef\xbb\xbf") ? 3 : 0);
    /* Text pasted from a web page has these, and nothing shows that they are not blanks. */
    for (char *s = strchr(cursor, *NO_BREAK_SPACE); s && (s = strstr(s, NO_BREAK_SPACE));)
        s[0] = s[1] = ' ';
    for (unsigned next_number = 1; *cursor;) {
        unsigned number = next_number;
        char *rest = take_line(&cursor, &next_number), *key = NULL, *value = NULL;
        rest = skip_blanks(rest);
        const char *name = included_name(rest);
        if (!name && kv_next(&rest, &key, &value, err) != 0)
            vec_push(&file->lines, (struct kv_line){key, value, rest, source.path, number});
        if (name &&
            include(file, &(struct kv_line){NULL, name, "", source.path, number}, depth, err) < 0)
            return -1;
    }
    return 0;
}

static int read_whole(struct kv_file *file, const char *path, bool takes_globs, struct err *err)
{
    *file = (struct kv_file){.takes_globs = takes_globs};
    return load_source(file, path, err) != 0 ? -1 : split_last_source(file, 0, err);
}

int kv_read_leniently(struct kv_file *file, const char *path, struct err *err)
{
    return read_whole(file, path, true, err);
}

int kv_read(struct kv_file *file, const char *path, struct err *err)
{
    if (read_whole(file, path, false, err) < 0)
        return -1;
    return file->skipped.count ? err_set(err, "%s", file->skipped.items[0]) : 0;
}

void kv_free(struct kv_file *file)
{
    vec_each (source, &file->sources) {
        free(source->path);
        free(source->text);
    }
    free(file->sources.items);
    free(file->lines.items);
    strings_free(&file->skipped);
    strings_free(&file->globs);
    *file = (struct kv_file){0};
}

bool kv_changed(const struct kv_file *file)
{
    vec_each (source, &file->sources)
        if (file_stamp(source->path) != source->stamp)
            return true;
    uint64_t matches = 0;
    vec_each (pattern, &file->globs) {
        AUTO_STRINGS struct strings paths = {0};
        list_matches(*pattern, &paths, &matches);
    }
    return matches != file->matches;
}
