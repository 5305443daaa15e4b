/* Copies of jobs on their way to the journal, and the memory of which were taken. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/fleet.h"
#include "common/text.h"

enum { MAX_WORD = 64, MAX_NAME = 128 };
/* Two of these hold three hours of a million jobs a day. */
enum { GENERATION = 65536, SLOTS = 2 * GENERATION };

struct job_record *job_record_of(const struct job *job)
{
    struct job copy = *job;
    const struct {
        const char **text;
        size_t limit;
    } fields[] = {{&copy.id, JOB_ID_SIZE - 1}, {&copy.user, MAX_WORD},
                  {&copy.name, MAX_NAME},      {&copy.nodes, SIZE_MAX / 2},
                  {&copy.state, MAX_WORD},     {&copy.exit_code, MAX_WORD}};
    size_t size = sizeof(struct job_record);
    for (size_t i = 0; i < LENGTH(fields); i++)
        size += strnlen(*fields[i].text, fields[i].limit) + 1;
    struct job_record *record = xcalloc(1, size);
    char *next = record->text;
    for (size_t i = 0; i < LENGTH(fields); i++) {
        size_t length = strnlen(*fields[i].text, fields[i].limit);
        *fields[i].text = text_clean(memcpy(next, *fields[i].text, length));
        next += length + 1;
    }
    record->job = copy;
    return record;
}

bool jobs_take_unsaved(struct fleet *fleet, struct job_records *records)
{
    *records = fleet->jobs.unsaved;
    fleet->jobs.unsaved = (struct job_records){0};
    return records->count;
}

void jobs_put_back(struct fleet *fleet, struct job_records *records)
{
    vec_each (record, &fleet->jobs.unsaved)
        vec_push(records, *record);
    free(fleet->jobs.unsaved.items);
    fleet->jobs.unsaved = *records;
    *records = (struct job_records){0};
}

void job_records_free(struct job_records *records)
{
    vec_each (record, records)
        free(*record);
    free(records->items);
}

/* Where the key is, or would go. */
static uint64_t *place_of(const struct seen_generation *generation, uint64_t key)
{
    size_t at = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SLOTS;
    while (generation->keys[at] && generation->keys[at] != key)
        at = (at + 1) % SLOTS;
    return &generation->keys[at];
}

/* The attempts of a requeued job have one number, but not one start. */
static uint64_t key_of(const struct job *job)
{
    return (uint64_t)job->number << 32 | (uint32_t)(job->start / SECOND);
}

bool seen_jobs_have(const struct seen_jobs *seen, const struct job *job)
{
    uint64_t key = key_of(job);
    return job->end <= seen->forgotten_until ||
           (seen->older.keys && *place_of(&seen->older, key)) ||
           (seen->newer.keys && *place_of(&seen->newer, key));
}

bool seen_jobs_add(struct seen_jobs *seen, const struct job *job)
{
    uint64_t key = key_of(job);
    if (seen_jobs_have(seen, job))
        return false;
    if (seen->newer.count == GENERATION) {
        seen->forgotten_until = MAX(seen->forgotten_until, seen->older.last_end);
        free(seen->older.keys);
        seen->older = seen->newer;
        seen->newer = (struct seen_generation){0};
    }
    seen->newer.keys = seen->newer.keys ?: xcalloc(SLOTS, sizeof key);
    *place_of(&seen->newer, key) = key;
    seen->newer.count++;
    seen->newer.last_end = MAX(seen->newer.last_end, job->end);
    return true;
}

void jobs_free(struct jobs *jobs)
{
    job_rule_free(&jobs->rule);
    job_records_free(&jobs->unsaved);
    free(jobs->seen.newer.keys);
    free(jobs->seen.older.keys);
}
