/* Days of a small cluster's jobs, with black holes and users' broken scripts. The fleet, the `jobs`
 * check and the policy are real; the scheduler, the users and the administrator are a model. It
 * judges by what the model knows. SEED=N runs that one life alone; LIVES=N runs more than usual. */
#include "tests/unit/fleet_support.h"

#include "common/config/setup.h"

#define LIFE (8 * HOUR)
#define WALL_OFFSET (INT64_C(1767268800000) - world.began_at)
enum { LIVES = 16, HOSTS = 16, CORES = 2, USERS = 6, MAX_JOBS = 60000 };

enum script {
    GOOD,
    BROKEN, /* fails at once, anywhere */
    FLAKY,  /* one in twenty fails at once */
    AIMED,  /* every other job is sent to one node and fails, while the rest complete elsewhere */
};

struct user {
    enum script script;
    unsigned waiting, target;
    int64_t run_time, next_batch_at;
};

struct attempt {
    unsigned user, host;
    bool lost; /* it would not have failed on a healthy node */
    const char *state;
    int64_t start, end;
};

struct host {
    struct attempt *running[CORES];
    bool black_hole, drained;
    int64_t looked_at;
    unsigned lost; /* since it broke or was resumed */
};

static struct world {
    uint64_t seed, random;
    int64_t began_at, sacct_period;
    bool has_jobcomp, has_sacct, rough;
    struct user users[USERS];
    struct host hosts[HOSTS];
    struct attempt attempts[MAX_JOBS];
    struct attempt *ended[MAX_JOBS];
    size_t started, ended_count, shown_by_sacct, journalled;
} world;

static struct totals {
    unsigned long jobs, own_failures, black_holes, drains, lost, wrong_drains, resumed_broken,
        missed;
} totals;

static unsigned pick(unsigned bound)
{
    return random_below(&world.random, bound);
}

static void submit_batch(struct user *user)
{
    unsigned kind = pick(100);
    if (world.rough)
        user->script = user == world.users && kind < 50 ? AIMED
                       : kind < 70                      ? GOOD
                       : kind < 80                      ? FLAKY
                                                        : BROKEN;
    else
        user->script = kind < 3 ? BROKEN : GOOD;
    user->waiting = 1 + pick(80);
    user->target = pick(HOSTS);
    user->run_time = (2 + pick(pick(2) ? 30 : 300)) * SECOND;
    user->next_batch_at = now + pick(20 * 60) * SECOND;
}

static struct attempt **free_core(unsigned host)
{
    for (size_t core = 0; core < CORES && !world.hosts[host].drained; core++)
        if (!world.hosts[host].running[core])
            return &world.hosts[host].running[core];
    return NULL;
}

/* Like Slurm, it takes the first node that has room. */
static void start_job(struct user *user)
{
    bool aimed = user->script == AIMED && user->waiting % 2 && !world.hosts[user->target].drained;
    unsigned host = aimed ? user->target : 0;
    while (!aimed && host < HOSTS &&
           (!free_core(host) || (user->script == AIMED && host == user->target)))
        host++;
    if (host == HOSTS || !free_core(host) || world.started == MAX_JOBS)
        return;
    user->waiting--;
    struct attempt *job = *free_core(host) = &world.attempts[world.started++];
    bool own_fault = aimed || user->script == BROKEN || (user->script == FLAKY && !pick(20));
    bool fails = own_fault || world.hosts[host].black_hole;
    *job =
        (struct attempt){(unsigned)(user - world.users),
                         host,
                         fails && !own_fault,
                         fails      ? "FAILED"
                         : pick(20) ? "COMPLETED"
                         : pick(2)  ? "TIMEOUT"
                                    : "CANCELLED",
                         now,
                         now + (fails ? 1 + pick(4) : user->run_time / SECOND + pick(10)) * SECOND};
    totals.own_failures += own_fault;
    totals.lost += job->lost;
    world.hosts[host].lost += job->lost;
}

static void tell(const struct attempt *attempt)
{
    uint32_t number = (uint32_t)(attempt - world.attempts) + 1;
    char id[JOB_ID_SIZE];
    text_format(id, sizeof id, "%u", number);
    const struct job job = {id,
                            number,
                            1000 + attempt->user,
                            "someone",
                            "job",
                            node((int)attempt->host + 1)->name,
                            attempt->state,
                            "",
                            (attempt->start + WALL_OFFSET) / SECOND * SECOND,
                            (attempt->end + WALL_OFFSET) / SECOND * SECOND};
    jobs_take(&fleet, &job, now, now + WALL_OFFSET);
}

static void end_jobs(void)
{
    for (struct host *host = world.hosts; host < world.hosts + HOSTS; host++) {
        for (size_t core = 0; core < CORES; core++) {
            struct attempt *job = host->running[core];
            if (!job || job->end > now)
                continue;
            host->running[core] = NULL;
            world.ended[world.ended_count++] = job;
            if (world.has_jobcomp && !(world.has_sacct && !pick(10))) /* some calls are lost */
                tell(job);
        }
    }
}

/* Each call shows the last minute's jobs again. */
static void call_sacct(void)
{
    size_t first = world.shown_by_sacct;
    while (first && world.ended[first - 1]->end > now - MINUTE)
        first--;
    for (size_t i = first; world.has_sacct && i < world.ended_count; i++)
        tell(world.ended[i]);
    world.shown_by_sacct = world.ended_count;
    struct job_records saved;
    jobs_take_unsaved(&fleet, &saved);
    world.journalled += saved.count;
    job_records_free(&saved);
    assert_int_equal(world.journalled, world.ended_count);
}

static void break_a_node(void)
{
    for (const struct host *host = world.hosts; host < world.hosts + HOSTS; host++)
        if (host->black_hole || host->drained)
            return;
    struct host *host = &world.hosts[pick(HOSTS)];
    host->black_hole = true;
    host->lost = 0;
    totals.black_holes++;
}

/* One time in four, the administrator finds nothing and resumes it as it is. */
static void look_at(struct host *host, int number)
{
    host->black_hole &= !pick(4);
    totals.resumed_broken += host->black_hole;
    struct change change = {node(number), VERB_UNDRAIN, .by = "ada"};
    ownership_intend(&change, now);
    ownership_commit(&change, now);
    ownership_done(&fleet, &change, ++now);
    slurm_shows(number, "IDLE", "");
    host->drained = false;
    host->lost = 0;
    assert_int_equal(node_status(node(number)), STATUS_OK);
}

static void act_on(struct host *host, int number)
{
    enum verb verb = node(number)->decision.verb;
    assert_false(verb_lifts(verb)); /* that is for a person */
    if (verb == VERB_DRAIN) {
        carry_out(number);
        AUTO_FREE char *reason = xstrdup(node(number)->claim->reason);
        assert_contains(reason, "shealth: jobs fail here (");
        slurm_shows(number, "IDLE+DRAIN", reason);
        host->drained = true;
        host->looked_at = now + (1 + pick(90)) * MINUTE;
        totals.drains += host->black_hole;
        totals.wrong_drains += !host->black_hole;
        if (!host->black_hole)
            print_message("SEED=%lu: n%d was healthy\n", (unsigned long)world.seed, number);
    } else if (host->drained && now >= host->looked_at) {
        look_at(host, number);
    }
}

static void live_a_second(int64_t second)
{
    now = world.began_at + second * SECOND;
    end_jobs();
    if (second % world.sacct_period == 0)
        call_sacct();
    jobs_age(&fleet, now, now + WALL_OFFSET);
    policy_review(&fleet, now);
    for (int i = 0; i < HOSTS; i++)
        act_on(&world.hosts[i], i + 1);
    if (!pick(3600))
        break_a_node();
    for (unsigned i = 0, first = pick(USERS); i < USERS; i++) {
        struct user *user = &world.users[(first + i) % USERS];
        if (!user->waiting && now >= user->next_batch_at)
            submit_batch(user);
        if (user->waiting)
            start_job(user);
    }
}

static void live(const struct setup *setup, uint64_t seed, bool rough)
{
    set_up_fleet(HOSTS);
    memset(&world, 0, sizeof world);
    world.seed = world.random = seed;
    world.rough = rough;
    world.began_at = now + HOUR;
    world.has_jobcomp = pick(2);
    world.has_sacct = !world.has_jobcomp || pick(2);
    world.sacct_period = 1 + pick(10);
    jobs_configure(&fleet, setup, now);
    for (int64_t second = 1; second < LIFE / SECOND; second++)
        live_a_second(second);
    totals.jobs += world.ended_count;
    for (const struct host *host = world.hosts; host < world.hosts + HOSTS; host++)
        totals.missed += host->black_hole && !host->drained && host->lost;
}

static void live_many(bool rough)
{
    AUTO_FREE char *conf =
        xformat("SlurmConf=%s\nCheck=jobs Action=drain\n",
                scratch_file("slurm.conf", "SlurmctldHost=ctl\nNodeName=n[1-16]\n"));
    AUTO_SETUP struct setup *setup = setup_read(scratch_file("shealth.conf", conf));
    const char *only = getenv("SEED"), *more = getenv("LIVES");
    uint64_t first = only ? strtoull(only, NULL, 10) : 1, lives = only   ? 1
                                                                  : more ? strtoull(more, NULL, 10)
                                                                         : LIVES;
    totals = (struct totals){0};
    for (uint64_t seed = first; seed < first + lives; seed++)
        live(setup, seed, rough);
    print_message(
        "%lu jobs, %lu failed by their own fault; %lu black holes, %lu resumed unrepaired, "
        "%lu drains, %lu not yet drained, %lu jobs lost; %lu wrong drains\n",
        totals.jobs, totals.own_failures, totals.black_holes, totals.resumed_broken, totals.drains,
        totals.missed, totals.lost, totals.wrong_drains);
    if (only)
        return;
    assert_true(totals.resumed_broken > 0 && totals.drains >= 20 * totals.missed);
    /* The rule goes by chance, and knows nothing of a cluster at first. */
    assert_true(totals.wrong_drains <= totals.own_failures / 10000);
}

static void black_holes_are_drained_among_a_few_broken_scripts(void **state)
{
    live_many(false);
}

/* A quarter of all jobs fail by their users' fault, and one user tries to get nodes drained. */
static void many_broken_scripts_and_a_hostile_user_hardly_ever_drain(void **state)
{
    live_many(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(black_holes_are_drained_among_a_few_broken_scripts),
        cmocka_unit_test(many_broken_scripts_and_a_hostile_user_hardly_ever_drain),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
