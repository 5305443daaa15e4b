#include "aggregator/store/journal_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"

#define PREFIX "journal."
enum { WAL_HEADER_SIZE = 32, PIECE = 1 << 26 };

char *journal_directory(const char *state_dir, int64_t number)
{
    return number ? xformat("%s/" PREFIX "%" PRId64, state_dir, number) : xstrdup(state_dir);
}

/* On NFS, to open a directory also refreshes what is cached of its names. */
static int open_directory(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool journal_exists(const char *state_dir, int64_t number)
{
    AUTO_FREE char *path = journal_directory(state_dir, number);
    AUTO_CLOSE int directory = open_directory(path);
    return directory >= 0 && (number || faccessat(directory, JOURNAL_DATABASE, F_OK, 0) == 0 ||
                              faccessat(directory, JOURNAL_SPARE, F_OK, 0) == 0);
}

static void remove_file(const char *directory, const char *name)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    unlink(path);
}

void journal_remove_database(const char *directory)
{
    remove_file(directory, JOURNAL_DATABASE);
    remove_file(directory, JOURNAL_WAL);
    remove_file(directory, JOURNAL_DATABASE "-shm");
}

static void remove_journal(const char *directory)
{
    journal_remove_database(directory);
    remove_file(directory, JOURNAL_SPARE);
}

/* Deletes journals and unfinished copies below this number, and returns the highest that is left.
 */
static int64_t sweep(const char *state_dir, int64_t below)
{
    int64_t newest = 0;
    DIR *listing = opendir(state_dir);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        char *rest = NULL;
        int64_t number = strtoll(text_after(entry->d_name, PREFIX) ?: "", &rest, 10);
        if (number >= below && !*rest)
            newest = MAX(newest, number);
        if (number > 0 && number < below && (!*rest || text_is(rest, ".new"))) {
            AUTO_FREE char *path = xformat("%s/%s", state_dir, entry->d_name);
            remove_journal(path);
            rmdir(path);
        }
    }
    if (listing)
        closedir(listing);
    if (below > 0)
        remove_journal(state_dir);
    return newest;
}

int64_t journal_newest(const char *state_dir)
{
    return sweep(state_dir, 0);
}

/* A file that is not there is not copied. Sets errno. */
static int copy_file(int from, int to, const char *name)
{
    AUTO_CLOSE int in = openat(from, name, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return errno == ENOENT ? 0 : -1;
    struct stat status;
    if (fstat(in, &status) < 0)
        return -1;
    AUTO_CLOSE int out =
        openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & ACCESSPERMS);
    ssize_t copied = out < 0 ? -1 : 1;
    while (copied > 0)
        copied = copy_file_range(in, NULL, out, NULL, PIECE, 0);
    return copied < 0 ? -1 : fsync(out);
}

struct wal_header {
    char bytes[WAL_HEADER_SIZE];
};

static struct wal_header wal_header_in(int directory)
{
    struct wal_header header = {0};
    AUTO_CLOSE int fd = openat(directory, JOURNAL_WAL, O_RDONLY | O_CLOEXEC);
    return read(fd, header.bytes, sizeof header.bytes) < 0 ? (struct wal_header){0} : header;
}

/* SQLite changes the database only by pages that are in the write-ahead log, and gives the log a
 * new header before it drops any. So the database and then the log make a sound copy, as long as
 * the header has stayed the same. */
static int copy_files(const char *source, const char *target, struct err *err)
{
    AUTO_CLOSE int from = open_directory(source), to = open_directory(target);
    struct wal_header before = wal_header_in(from);
    if (from < 0 || to < 0 || copy_file(from, to, JOURNAL_DATABASE) < 0 ||
        copy_file(from, to, JOURNAL_WAL) < 0 || copy_file(from, to, JOURNAL_SPARE) < 0)
        return err_system(err, "cannot copy the journal from %s to %s", source, target);
    struct wal_header after = wal_header_in(from);
    if (memcmp(&before, &after, sizeof before) != 0)
        return err_set(err, "the journal in %s was written while it was copied", source);
    fsync(to);
    return 0;
}

int journal_copy(const char *state_dir, int64_t from, int64_t to, struct err *err)
{
    AUTO_FREE char *source = journal_directory(state_dir, from);
    AUTO_FREE char *target = journal_directory(state_dir, to);
    AUTO_FREE char *unfinished = xformat("%s.new", target);
    if (journal_exists(state_dir, from))
        sweep(state_dir, from);
    remove_journal(unfinished);
    if (mkdir(unfinished, 0750) < 0 && errno != EEXIST)
        return err_system(err, "cannot create %s", unfinished);
    if (copy_files(source, unfinished, err) < 0) {
        remove_journal(unfinished);
        rmdir(unfinished);
        return -1;
    }
    if (rename(unfinished, target) < 0)
        return err_system(err, "cannot rename %s", unfinished);
    AUTO_CLOSE int parent = open_directory(state_dir);
    fsync(parent);
    return 0;
}
