#include "aggregator/core/peer_addresses.h"

#include <string.h>

#include "aggregator/core/evidence.h"
#include "common/text.h"

/* A site may have nodes reach each other over another of their networks than the controller does.
 */
static bool is_wrong(const struct node *peer, const char *address)
{
    return *address && peer->contact.addresses && peer->port_probe.address.any.sa_family &&
           !text_is(peer->contact.addresses, address) &&
           !text_list_has(peer->contact.addresses, address) &&
           !text_is(net_text(&peer->port_probe.address).text, address) &&
           node_status(peer) != STATUS_OFF;
}

void peer_addresses_compare(struct fleet *fleet, struct node *node, const char *resolved,
                            int64_t now)
{
    char words[PRINTED_SIZE];
    text_copy(words, sizeof words, resolved);
    const struct node *wrong = NULL;
    const char *wrong_address = NULL;
    bool has_disputed = !node->disputed || !*words;
    for (char *rest = words, *name; (name = strsep(&rest, " "));) {
        char *address = name;
        strsep(&address, "=");
        const struct node *peer = address ? fleet_find(fleet, name) : NULL;
        if (!peer)
            continue;
        has_disputed |= peer == node->disputed;
        if (is_wrong(peer, address) && (!wrong || peer == node->disputed))
            wrong = peer, wrong_address = address;
    }
    if (!has_disputed) /* it has not been told yet */
        return;
    node->disputed = wrong;
    if (!wrong) {
        if (node->troubled) /* spares each heartbeat a search of the findings */
            evidence_withdraw(fleet, node, CHECK_PEER_ADDRESS, now);
        return;
    }
    struct result result = {0};
    result_set(&result, HEALTH_WARN, SUMMARY("wrong address for %s", wrong->name),
               "%.64s here, but %s on the controller, so messages that this node forwards do not "
               "arrive; see /etc/hosts",
               wrong_address, net_text(&wrong->port_probe.address).text);
    evidence_from_controller(fleet, node, CHECK_PEER_ADDRESS, &result, now, now);
}
