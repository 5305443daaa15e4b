/* The agent's session with the aggregator. It dials until it gets through, sends a report when
 * something changes and a heartbeat otherwise, and proves every five minutes that this node's
 * munged still makes credentials that the controller accepts. When the aggregator's pulse stops, it
 * looks for a standby that has taken over. */
#pragma once

#include "agent/fact_reader.h"
#include "agent/return_test.h"
#include "agent/runner.h"
#include "proto/link.h"

struct uplink {
    struct runner *runner;
    struct return_test *return_test; /* optional */
    void (*on_verdict)(struct uplink *uplink, const Shealth__Gate *verdict);

    struct connection *connection; /* NULL while there is no session */
    struct child_call *call;       /* dialling or proving */
    struct fact_reader facts;
    struct child_call *search; /* for a standby that has taken over, during a session */
    uv_timer_t redial, report, heartbeat;
    int64_t backoff, started_at;
    struct err trouble; /* the last one logged */
};

void uplink_init(struct uplink *uplink, struct runner *runner, uv_loop_t *loop);
/* Call whenever the runner has a new setup; before is the one that it had, or NULL. */
void uplink_restart(struct uplink *uplink, const struct setup *before);
void uplink_probed(struct uplink *uplink, const struct slot *slot, const struct slot *before);
/* Reports at once and asks whether the node is drained. False if there is no session. */
bool uplink_ask_gate(struct uplink *uplink, uint64_t id);
void uplink_report(struct uplink *uplink);
/* Does nothing if there is no session. */
void uplink_send_after_report(struct uplink *uplink, const Shealth__Envelope *envelope);
void uplink_close(struct uplink *uplink);
