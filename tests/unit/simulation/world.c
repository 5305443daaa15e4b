#include "tests/unit/simulation/world.h"

#include "common/text.h"

struct world world;
struct totals totals;

bool world_move(unsigned moves)
{
    for (bool moved = true; moved && world.running; moves--) {
        if (world.killed)
            daemon_bury();
        if (!moves || !world.running)
            return false;
        moved = daemon_turn();
        moved |= daemon_write();
        moved |= slurm_progress();
        size_t first = pick(HOSTS);
        for (size_t i = 0; !moved && i < HOSTS; i++)
            moved = host_run(&world.hosts[(first + i) % HOSTS]);
        rules_on_step();
    }
    return true;
}

void world_pass_time(int64_t span, unsigned punctual)
{

    world.now += span;
    slurm_land_late(true);
    EACH_HOST (host)
        if (chance(punctual))
            host_run(host);
    if (!world.running)
        return;
    daemon_tick();
    if (pick(10 * SECOND) < span)
        store_tick(context->store, 365 * DAY, world.now);
}

void world_create(void)
{
    EACH_HOST (host) {
        text_format(host->name, sizeof host->name, "n%d", (int)(host - world.hosts));
        host->powered = true;
    }
    world.slurm_started_at = world.now - HOUR;
    text_copy(world.settings.slurm_user, sizeof world.settings.slurm_user, "slurm");
    daemon_create();
}
