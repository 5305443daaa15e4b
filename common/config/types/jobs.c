/* The check that the aggregator makes from how jobs end. */
#include "common/config/types.h"

static const struct key jobs_keys[] = {
    {"MinUsers", KIND_COUNT, "how many users' jobs must have failed for a drain", "2"},
    {0},
};

static int validate_jobs(const struct check *check, struct err *err)
{
    static const char *const unused[] = {"Name", "Interval", "Timeout", "Grace"};
    for (size_t i = 0; i < LENGTH(unused); i++)
        if (check_text(check, unused[i]))
            return err_set(err, "%s= does not apply to this check", unused[i]);
    if (check_flag(check, "When"))
        return err_set(err,
                       "When=resume does not apply to this check: a drained node runs no jobs");
    return check_value(check, "MinUsers")->number < 1 ? err_set(err, "MinUsers must be 1 or more")
                                                      : 0;
}

const struct check_type check_jobs = {
    .name = "jobs",
    .help =
        "jobs do not fail here that succeed elsewhere; it only warns, unless Action=drain is given",
    .keys = jobs_keys,
    .by_aggregator = true,
    .validate = validate_jobs,
};
