/* A million random events, in many short lives of a small cluster. simulation/world.h has the
 * plan. SEED=N runs that one life alone; LIVES=N runs more than usual. */
#include "tests/unit/simulation/world.h"

#include "common/text.h"

enum { LIVES = 500, EVENTS_IN_A_LIFE = 2000, MAX_MOVES = 200 };

static void break_check(struct host *host)
{
    enum check_id kind = pick(KINDS);
    struct slot *slot = &host->slots[kind];
    slot->fault = chance(80) ? HEALTH_FAIL : kind == GPU ? HEALTH_UNKNOWN : HEALTH_WARN;
    slot->certain = chance(50);
    host->round_at = chance(50) && !host->hook_only ? 0 : host->round_at;
}

static void repair_host(struct host *host)
{
    for (enum check_id kind = 0; kind < KINDS; kind++)
        host->slots[kind].fault = chance(80) ? HEALTH_OK : host->slots[kind].fault;
    host->cut_off = host->frozen = false;
    if (chance(30))
        slurm_recover(host);
}

static void lose_contact(struct host *host)
{
    unsigned how = pick(5);
    trace(host, "loses contact", "");
    world.contact_lost_at = world.now;
    if (how == 0) {
        host->frozen = true;
    } else if (how == 1) {
        host->cut_off = true;
        host_disconnect(host);
        if (host->node && chance(50))
            evidence_unverified(context->fleet, host->node, "wrong key", world.now);
    } else if (how == 2) {
        host_disconnect(host);
        host->powered = false;
    } else if (how == 3) {
        host_restart_agent(host);
    } else {
        host_boot(host);
    }
}

static void set_server(bool down)
{
    if (world.server_down == down)
        return;
    trace(NULL, "the file server", down ? "dies" : "is back");
    world.server_down = down;
    world.server_changed_at = world.now;
}

static void cut_network(struct host *unused)
{
    trace(NULL, "the network fails", "");
    set_server(chance(75));
    EACH_HOST (host) {
        host->cut_off = true;
        host_disconnect(host);
    }
}

static void upset_server(struct host *unused)
{
    set_server(chance(25));
}

static void upset_controller(struct host *unused)
{
    world.slurm_down = chance(15);
    world.disk_full = chance(5);
    trace(NULL, world.slurm_down ? "slurmctld is down" : "slurmctld is up",
          world.disk_full ? "and the journal is full" : "");
}

static void kill_aggregator(struct host *unused)
{
    world.killed = world.running;
}

static void switch_mode(struct host *unused)
{
    context->fleet->settings.enforce = world.settings.enforce = chance(85);
    trace(NULL, "Mode is", world.settings.enforce ? "enforce" : "observe");
}

static void order(struct host *host)
{
    bool drain = chance(30);
    if (world.running)
        daemon_command(host, drain, (struct order){"ada", .force = !drain && chance(30)});
}

static void mute(struct host *unused)
{
    if (!world.running)
        return;
    enum check_id kind = pick(KINDS + 1);
    int64_t until = world.now + pick(3) * MINUTE;
    trace(NULL, "mute", kind == KINDS ? "everything" : check_names[kind]);
    *(kind == KINDS ? &world.paused_until : &world.mutes[kind].until) = until;
    if (kind < KINDS)
        world.mutes[kind].hosts = chance(25) ? (1U << HOSTS) - 1 : pick(1 << HOSTS);
    daemon_set_mutes();
}

static void land_late_update(struct host *unused)
{
    slurm_land_late(false);
}

static const struct {
    void (*happen)(struct host *host);
    unsigned weight;
} events[] = {
    {break_check, 150},     {repair_host, 400}, {slurm_act_by_itself, 250}, {slurm_administer, 80},
    {lose_contact, 25},     {upset_server, 20}, {upset_controller, 20},     {order, 15},
    {land_late_update, 20}, {mute, 5},          {switch_mode, 5},           {kill_aggregator, 2},
    {cut_network, 3},
};

static void storm(void)
{
    /* Each life lacks some kinds of event, so that the others get room to combine. */
    unsigned weights[LENGTH(events)], sum = 0, pace = 100U << pick(7);
    for (size_t i = 0; i < LENGTH(events); i++)
        sum += weights[i] = events[i].weight * (i < 2 ? 1 + pick(2) : pick(3));
    for (unsigned i = 0; i < EVENTS_IN_A_LIFE; i++) {
        size_t chosen = 0;
        for (unsigned left = pick(sum); left >= weights[chosen];)
            left -= weights[chosen++];
        world.now++;
        events[chosen].happen(&world.hosts[pick(HOSTS)]);
        rules_on_step();
        if (chance(25))
            world_pass_time(pick(4 * pace), 75);
        world_move(pick(4));
        if (world.running && world.killed)
            daemon_bury();
        if (!world.running && chance(10))
            daemon_boot();
    }
}

static void rest(int64_t span)
{
    for (int64_t end = world.now + span; world.now < end;) {
        EACH_HOST (host)
            slurm_recover(host);
        world_pass_time(world.settings.interval, 100);
        REQUIRE(NULL, world_move(MAX_MOVES), "the aggregator never comes to rest");
    }
}

static void calm_down(void)
{
    trace(NULL, "the storm is over", "");
    world.mishaps = 0;
    world.write_time = 0;
    world.slurm_down = world.disk_full = false;
    if (!world.running)
        daemon_boot();
    context->fleet->settings.enforce = world.settings.enforce = true;
    EACH_HOST (host)
        host->cut_off = host->frozen = false;
    rest(20 * MINUTE);
    rules_on_rest();
    store_tick(context->store, 365 * DAY, world.now);
    world_move(MAX_MOVES);
    rules_on_history();
}

static void repair_everything(void)
{
    trace(NULL, "everything is repaired", "");
    set_server(false);
    EACH_HOST (host)
        for (enum check_id kind = 0; kind < KINDS; kind++)
            host->slots[kind].fault = HEALTH_OK;
    rest(12 * MINUTE);
    rules_on_rest();
    REQUIRE(NULL, !context->fleet->incidents.count, "an incident never ends");
    EACH_HOST (host)
        daemon_command(host, false, (struct order){"ada", .force = true});
    rest(MINUTE);
    EACH_HOST (host)
        REQUIRE(host, !(host->record.flags & ~(unsigned)SLURM_CLOUD) && !host->node->troubled,
                "a person cannot bring it back");
}

static void live(uint64_t seed)
{
    world = (struct world){seed, text_hash(seed, "life"), 20000 * DAY};
    world.old_slurm = chance(50);
    world.return_to_service = (int)pick(3);
    world.big_budget = 1 + pick(4);
    world.small_budget = pick(4);
    world.settings = (struct settings){
        .enforce = true,
        .drain_cloud = chance(50),
        .drain_in_incident = chance(15),
        .returns_to_service = world.return_to_service,
        .interval = 30 * SECOND,
        .hook_interval = MINUTE,
        .timeout = 5 * SECOND,
        .grace = 15 * SECOND * pick(3),
        .resume_delay = 20 * SECOND * pick(3),
    };
    unsigned hooks = 30 * pick(2), clouds = 20 * pick(2);
    EACH_HOST (host) {

        host->hook_only = chance(hooks);
        host->record.flags = chance(clouds) ? SLURM_CLOUD : 0;
    }
    world_create();
    rest(MINUTE);
    world.mishaps = 8 * pick(4);
    world.write_time = chance(25) ? 2 * SECOND : 0;
    storm();
    calm_down();
    repair_everything();
    daemon_destroy();
}

static uint64_t number_from(const char *variable, uint64_t fallback)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static void test_the_rules_hold_through_random_events(void **state)
{
    uint64_t first = number_from("SEED", 1),
             lives = number_from("LIVES", getenv("SEED") ? 1 : LIVES);
    for (uint64_t seed = first; seed < first + lives; seed++)
        live(seed);
    print_message("%lu events: %lu drains, %lu new reasons, %lu resumes, %lu late updates, "
                  "%lu incidents, %lu crashes, %lu reads\n",
                  (unsigned long)lives * EVENTS_IN_A_LIFE, totals.drains, totals.new_reasons,
                  totals.lifts, totals.late, totals.incidents, totals.crashes, totals.reads);
    /* An aggregator that did nothing would break no safety rule. */
    if (lives >= LIVES)
        assert_true(totals.drains > 10 * lives && totals.lifts > 2 * lives &&
                    totals.new_reasons > lives && totals.late > lives && totals.incidents > lives);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_rules_hold_through_random_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
