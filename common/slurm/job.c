#include "common/slurm/job.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define NO_ARRAY_TASK (UINT32_MAX - 1) /* Slurm's NO_VAL */

enum { ID, NUMBER, USER, UID, NODE_COUNT, NODES, START, END, STATE, EXIT_CODE, NAME };
static const struct slurm_column columns[] = {
    [ID] = {"JobID,JobIDRaw"},
    [NUMBER] = {"JobIDRaw", true},
    [USER] = {"User,UID"},
    [UID] = {"UID", true},
    [NODE_COUNT] = {"AllocNodes", true},
    [NODES] = {"NodeList"},
    [START] = {"Start"},
    [END] = {"End"},
    [STATE] = {"State"},
    [EXIT_CODE] = {"ExitCode", true},
    [NAME] = {"JobName", true},
};

enum job_outcome job_outcome(const char *state)
{
    return strcasecmp(state, "COMPLETED") == 0   ? JOB_COMPLETED
           : strcasecmp(state, "FAILED") == 0    ? JOB_FAILED
           : strcasecmp(state, "NODE_FAIL") == 0 ? JOB_NODE_FAIL
                                                 : JOB_OTHER;
}

static uint32_t number_or(const char *text, uint32_t fallback)
{
    char *end = NULL;
    unsigned long number = text && *text >= '0' && *text <= '9' ? strtoul(text, &end, 10) : 0;
    return end && !*end && number <= UINT32_MAX ? (uint32_t)number : fallback;
}

static const char *nodes_or_none(const char *nodes)
{
    return strcasecmp(nodes, "None assigned") == 0 || text_is(nodes, "(null)") ? "" : nodes;
}

void sacct_init(struct sacct *sacct)
{
    *sacct = (struct sacct){{columns, LENGTH(columns),
                             "sacct -a -X -D -P -S now-7days "
                             "-o JobID,User,NodeList,Start,End,State"}};
}

int sacct_job(struct sacct *sacct, struct job *job, struct err *err)
{
    char **fields = sacct->table.fields;
    if (strchr(fields[ID], '.'))
        return 0;
    fields[STATE][strcspn(fields[STATE], " ")] = '\0'; /* CANCELLED by 1001 */
    *job = (struct job){
        .id = fields[ID],
        .number = number_or(fields[NUMBER] ?: fields[ID], 0),
        .uid = number_or(fields[UID], JOB_NO_UID),
        .user = *fields[USER] || !fields[UID] ? fields[USER] : fields[UID],
        .name = fields[NAME] ?: "",
        .nodes = nodes_or_none(fields[NODES]),
        .state = fields[STATE],
        .exit_code = fields[EXIT_CODE] ?: "",
    };
    if (slurm_time_parse(fields[START], &sacct->times, &job->start, err) < 0 ||
        slurm_time_parse(fields[END], &sacct->times, &job->end, err) < 0)
        return slurm_table_error(&sacct->table, err, "%s", err->text);
    return 1;
}

bool sacct_has_one_node(const struct sacct *sacct)
{
    return number_or(sacct->table.fields[NODE_COUNT], 0) == 1;
}

static void name_as_sacct_does(uint32_t number, char id[JOB_ID_SIZE])
{
    uint32_t array = number_or(getenv("ARRAYJOBID"), 0), het = number_or(getenv("HETJOBID"), 0);
    uint32_t task = number_or(getenv("ARRAYTASKID"), NO_ARRAY_TASK);
    if (array && task != NO_ARRAY_TASK)
        text_format(id, JOB_ID_SIZE, "%u_%u", array, task);
    else if (het)
        text_format(id, JOB_ID_SIZE, "%u+%u", het, number_or(getenv("HETJOBOFFSET"), 0));
    else
        text_format(id, JOB_ID_SIZE, "%u", number);
}

int job_from_environment(struct job *job, char id[JOB_ID_SIZE], struct err *err)
{
    static const char *const needed[] = {"JOBID", "UID", "NODES", "JOBSTATE", "START", "END"};
    for (size_t i = 0; i < LENGTH(needed); i++)
        if (!getenv(needed[i]))
            return err_set(err, "%s is not set; slurmctld runs this program as JobCompLoc",
                           needed[i]);
    const char *state = getenv("JOBSTATE") ?: "", *user = getenv("USERNAME");
    *job = (struct job){
        .id = id,
        .number = number_or(getenv("JOBID"), 0),
        .uid = number_or(getenv("UID"), JOB_NO_UID),
        .user = user && *user ? user : getenv("UID"),
        .name = getenv("JOBNAME") ?: "",
        .nodes = nodes_or_none(getenv("NODES") ?: ""),
        .state = text_is(state, "PENDING") ? "REQUEUED" : state,
        .exit_code = getenv("EXITCODE") ?: "",
    };
    if (!job->number || job->uid == JOB_NO_UID)
        return err_set(err, "JOBID and UID must be numbers");
    name_as_sacct_does(job->number, id);
    if (slurm_time_parse(getenv("START") ?: "", NULL, &job->start, err) < 0)
        return err_wrap(err, "START");
    return slurm_time_parse(getenv("END") ?: "", NULL, &job->end, err) < 0 ? err_wrap(err, "END")
                                                                           : 0;
}
