#include "aggregator/standby/records.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregator/store/journal_files.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/text.h"

#define LONE ".lone"
enum { MAX_RECORD = 4096, READ_TRIES = 3 };

static const char *const role_names[] = {"standby", "claiming", "active"};

static bool parse(const char *text, struct record *record)
{
    CLEANUP(json_decrefp) json_t *json = json_loads(text, 0, NULL);
    json_int_t round = 0, in_state_dir = 0, claim = 0, journal = 0, withdrawn = 0;
    const char *role = NULL, *trouble = NULL;
    int has_opened = 0;
    if (json_unpack(json, "{sI sI sI sI ss ss s?b s?I}", "round", &round, "round_in_state_dir",
                    &in_state_dir, "claim", &claim, "journal", &journal, "role", &role, "trouble",
                    &trouble, "has_opened", &has_opened, "withdrawn", &withdrawn) < 0 ||
        round < 1 || round > FOREVER || claim > FOREVER || journal < NO_JOURNAL || journal > claim)
        return false;
    /* A role that a later release has added is taken for the one that makes us wait. */
    *record = (struct record){round,
                              in_state_dir,
                              claim,
                              journal,
                              ROLE_ACTIVE,
                              .has_opened = has_opened,
                              .withdrawn = withdrawn};
    for (enum role known = 0; known < LENGTH(role_names); known++)
        if (text_is(role, role_names[known]))
            record->role = known;
    err_set(&record->trouble, "%s", trouble);
    text_clean(record->trouble.text);
    return true;
}

/* On NFS a read fails if the file is replaced meanwhile. A record that a crash has damaged counts
 * as none, since the other place has it too. */
static int read_record(const char *directory, const char *host, struct record *record,
                       struct err *err)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, host);
    struct err cause;
    bool failed = false;
    for (int i = 0; i < READ_TRIES; i++) {
        AUTO_FREE char *text = file_read(path, MAX_RECORD, NULL, &cause);
        failed = !text && errno != ENOENT;
        if (text && parse(text, record))
            return 0;
    }
    return failed ? err_set(err, "%s", cause.text) : 0;
}

/* To make a file also makes an NFS client notice all else that has changed in its directory. */
static int write_record(const char *directory, const char *host, const struct record *record,
                        struct err *err)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, host);
    AUTO_FREE char *unfinished = xformat("%s.new", path);
    struct err trouble = record->trouble;
    CLEANUP(json_decrefp)
    json_t *json =
        must(json_pack("{sI sI sI sI ss ss sb sI}", "round", (json_int_t)record->round,
                       "round_in_state_dir", (json_int_t)record->round_in_state_dir, "claim",
                       (json_int_t)record->claim, "journal", (json_int_t)record->journal, "role",
                       role_names[record->role], "trouble", text_clean(trouble.text), "has_opened",
                       record->has_opened, "withdrawn", (json_int_t)record->withdrawn));
    AUTO_FREE char *text = must(json_dumps(json, 0));
    mkdir(directory, 0750);
    FILE *file = fopen(unfinished, "we");
    if (file)
        fprintf(file, "%s\n", text);
    if (!file || fclose(file) != 0 || rename(unfinished, path) < 0)
        return err_system(err, "cannot write %s", path);
    return 0;
}

/* Slurm 22.05 removes the file for a moment at each write. */
static void read_heartbeat(const char *slurm_state, struct survey *survey)
{
    AUTO_FREE char *path = xformat("%s/heartbeat", slurm_state);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint64_t numbers[2];
    if (fd < 0 && errno != ENOENT && errno != ESTALE)
        err_system(&survey->heartbeat.error, "cannot read %s", path);
    if (fd < 0 || read(fd, numbers, sizeof numbers) != sizeof numbers)
        return;
    survey->heartbeat.time = be64toh(numbers[0]);
    survey->heartbeat.rank = be64toh(numbers[1]);
    survey->heartbeat.age =
        clock_wall() - (int64_t)MIN(survey->heartbeat.time, UINT32_MAX) * SECOND;
}

static void look_for_journal(const struct succession *succession, const struct record *own,
                             struct survey *survey)
{
    int64_t last = own->journal;
    for (size_t i = 0; i < succession->members.count; i++)
        if (sighting_record(&survey->members[i])->round)
            last = MAX(last, sighting_record(&survey->members[i])->journal);
    survey->has_journal = journal_exists(succession->state_dir, MAX(last, 0));
}

/* A record with lower numbers than an earlier run's would hide the newest journal from the others.
 * Once is not enough, since the storage may be mounted late. False if they cannot be known. */
static bool recall(const char *slurm_state, const char *state_dir, const char *host,
                   struct record *own, struct survey *survey)
{
    struct sighting sighting = {0};
    read_record(slurm_state, host, &sighting.in_slurm_state, &survey->slurm_state_error);
    read_record(state_dir, host, &sighting.in_state_dir, &survey->state_dir_error);
    const struct record *earlier = sighting_record(&sighting);
    if (earlier->round) {
        own->round = MAX(own->round, earlier->round);
        own->round_in_state_dir = MAX(own->round_in_state_dir, earlier->round_in_state_dir);
        own->claim = MAX(own->claim, earlier->claim);
        own->journal = MAX(own->journal, earlier->journal);
        own->has_opened |= earlier->has_opened;
        own->withdrawn = MAX(own->withdrawn, earlier->withdrawn);
    }
    return own->round || !*survey->state_dir_error.text;
}

static const char *ending_of(const char *name)
{
    return strrchr(name, '.') ?: "";
}

static char *lone_name(void)
{
    char host[HOST_NAME_SIZE] = "";
    gethostname(host, sizeof host - 1);
    return xformat("%s" LONE, host);
}

static void remove_record(const char *directory, const char *name)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    unlink(path);
}

static struct strings names_in(const char *directory)
{
    struct strings names = {0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));)
        if (*entry->d_name != '.' && !text_is(ending_of(entry->d_name), ".new"))
            strings_add(&names, entry->d_name);
    if (listing)
        closedir(listing);
    return names;
}

/* A lone one has no lease, so its record counts however old it is. This host's own is left from an
 * earlier run, or we would not have the port. */
static void look_for_lone(const char *directory, struct survey *survey)
{
    AUTO_STRINGS struct strings names = names_in(directory);
    AUTO_FREE char *own = lone_name();
    vec_each (name, &names) {
        if (text_is(*name, own))
            remove_record(directory, own);
        else if (text_is(ending_of(*name), LONE))
            err_set(&survey->lone,
                    "a lone aggregator uses StateDir; stop it, or if it is dead remove %s/%s",
                    directory, *name);
    }
    text_clean(survey->lone.text);
}

int64_t records_of_actors(const char *state_dir, const char *own_host, struct err *hosts)
{
    AUTO_FREE char *directory = xformat("%s/aggregators", state_dir);
    AUTO_STRINGS struct strings names = names_in(directory);
    AUTO_FREE char *own = lone_name();
    uint64_t rounds = 0;
    *hosts->text = '\0';
    vec_each (name, &names) {
        struct record record = {0};
        struct err ignored;
        read_record(directory, *name, &record, &ignored);
        if (record.role == ROLE_STANDBY || text_is(*name, own) || text_is(*name, own_host))
            continue;
        rounds += (uint64_t)record.round;
        text_append(hosts->text, sizeof hosts->text, "%s%s", *hosts->text ? ", " : "", *name);
    }
    text_clean(hosts->text);
    return (int64_t)rounds;
}

int records_write_lone(const char *state_dir, int64_t round, struct err *err)
{
    AUTO_FREE char *directory = xformat("%s/aggregators", state_dir);
    AUTO_FREE char *name = lone_name();
    mkdir(state_dir, 0750);
    return write_record(directory, name, &(struct record){round, round, .role = ROLE_ACTIVE}, err);
}

void records_remove_lone(const char *state_dir)
{
    AUTO_FREE char *directory = xformat("%s/aggregators", state_dir);
    AUTO_FREE char *name = lone_name();
    remove_record(directory, name);
}

void records_exchange(const struct succession *succession, struct record *own,
                      struct survey *survey)
{
    const struct member *members = succession->members.items;
    const char *host = succession->self->host;
    AUTO_FREE char *slurm_state = xformat("%s/shealth", succession->slurm_state);
    AUTO_FREE char *state_dir = xformat("%s/aggregators", succession->state_dir);
    *survey =
        (struct survey){.began_at = clock_steady(),
                        .members = xcalloc(succession->members.count, sizeof *survey->members)};
    if (own->role == ROLE_STANDBY) {
        mkdir(succession->state_dir, 0750);
        survey->newest_journal = journal_newest(succession->state_dir);
        if (!recall(slurm_state, state_dir, host, own, survey))
            return;
    }
    own->round++;
    if (write_record(state_dir, host, own, &survey->state_dir_error) == 0)
        own->round_in_state_dir = own->round;
    write_record(slurm_state, host, own, &survey->slurm_state_error);
    for (size_t i = 0; i < succession->members.count; i++) {
        struct sighting *sighting = &survey->members[i];
        if (&members[i] == succession->self)
            continue;
        read_record(slurm_state, members[i].host, &sighting->in_slurm_state,
                    &survey->slurm_state_error);
        read_record(state_dir, members[i].host, &sighting->in_state_dir, &survey->state_dir_error);
    }
    look_for_lone(state_dir, survey);
    look_for_journal(succession, own, survey);
    read_heartbeat(succession->slurm_state, survey);
    survey->ended_at = clock_steady();
}
