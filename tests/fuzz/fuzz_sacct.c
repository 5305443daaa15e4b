/* What sacct prints, which holds text that users wrote, and the rule that judges it. */
#include "tests/fuzz/support.h"

#include "aggregator/core/job_rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    CLEANUP(job_rule_free) struct job_rule rule = {0};
    struct sacct sacct;
    struct err err;
    struct job job;
    sacct_init(&sacct);
    sacct.table.name = "input";
    int got = 0;
    for (char *rest = text; rest && got >= 0;) {
        got = slurm_table_take(&sacct.table, strsep(&rest, "\n"), &err);
        if (got <= 0 || sacct_job(&sacct, &job, &err) <= 0)
            continue;
        struct job_node *node = job_rule_node(&rule, job.nodes);
        job_rule_take(&rule, &(struct job_end){job.id, job_rule_user(&rule, job.user), node,
                                               job.start, job.end, job_outcome(job.state), true});
        struct job_verdict verdict = job_rule_verdict(&rule, node);
        assert(verdict.users <= verdict.failed && verdict.since <= verdict.last);
    }
    slurm_table_free(&sacct.table);
    return 0;
}
