/* The checks with When=resume. They run only when the aggregator asks, one after another, since
 * each may load the whole node, and the first that does not pass ends the run. */
#pragma once

#include "agent/runner.h"
#include "proto/session.h"

struct return_test {
    struct runner runner; /* first, so that its callback can find the rest */
    uint64_t id;          /* 0 until a run begins, and after one was stopped */
    bool after_space;
    struct slot *running;
    struct result result;
    void (*on_change)(void);
};

void return_test_init(struct return_test *test, uv_loop_t *loop, void (*on_change)(void));
/* Stops a run, since its tests may have changed. */
void return_test_use(struct return_test *test, const struct setup *setup);
/* Begins or stops a run, if the request says so. */
void return_test_ask(struct return_test *test, const Shealth__Recheck *request);
/* test is NULL for the hook, which runs none. The result points into it. */
Shealth__ReturnTest return_test_describe(const struct setup *setup, const struct return_test *test);
