#include "tests/unit/simulation/world.h"

#include "common/text.h"

/* The file server's fault is not the node's. */
static bool is_broken(const struct host *host)
{
    bool broken = host->latent;
    for (enum check_id kind = 0; kind < KINDS; kind++)
        broken |= host->slots[kind].fault == HEALTH_FAIL;
    return broken;
}

void outcomes_on_update(struct host *host, enum verb verb)
{
    if (host->held_for && !strstr(host->record.reason, host->held_for))
        return; /* the hold is being made, or made again */
    REQUIRE(host, !host->held_for, "a person's hold is lost");
    if (world.ordering)
        return;
    REQUIRE(host, verb != VERB_DRAIN || is_broken(host), "a healthy node is drained");
    REQUIRE(host, !verb_lifts(verb) || !is_broken(host) || !host->powered,
            "a broken node is resumed");
    REQUIRE(host, verb != VERB_REBOOT || (!host->busy && host->record.flags & SLURM_DRAIN),
            "a node that may have jobs is rebooted");
}

void outcomes_on_rest(void)
{
    EACH_HOST (host) {
        bool out = host->record.flags & (SLURM_DRAIN | SLURM_DOWN);
        if (host->held_for)
            REQUIRE(host, out && strstr(host->record.reason, host->held_for),
                    "a person's hold is lost");
        else if (is_broken(host))
            REQUIRE(host, out, "a lone fault is left in service");
        else
            REQUIRE(host, !out, "a healthy node is left out");
    }
}
