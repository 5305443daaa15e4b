#include "agent/return_test.h"

#include "common/log.h"

static void run_from(struct return_test *test, size_t index)
{
    struct runner *runner = &test->runner;
    while (index < runner->slots.count && test->after_space &&
           !check_flag(runner->slots.items[index].check, "AfterAny"))
        index++;
    test->running = index < runner->slots.count ? &runner->slots.items[index] : NULL;
    if (test->running)
        runner_request(runner, test->running, 0);
}

static void on_probed(struct runner *runner, struct slot *slot, const struct slot *before)
{
    (void)before;
    struct return_test *test = (struct return_test *)runner;
    const struct result *result = &slot->result;
    if (slot != test->running)
        return;
    enum health status = result->put_off ? HEALTH_UNKNOWN : result->status;
    log_info("test of return %s %s: %s (%s)", slot->check->name, health_name(status),
             result->summary, result->detail);
    result_set(&test->result, status, result->summary, "%s", result->detail);
    bool passed = status == HEALTH_OK || status == HEALTH_WARN;
    run_from(test, passed ? (size_t)(slot - runner->slots.items) + 1 : SIZE_MAX);
    test->on_change();
}

void return_test_init(struct return_test *test, uv_loop_t *loop, void (*on_change)(void))
{
    *test = (struct return_test){.on_change = on_change};
    runner_init(&test->runner, loop, true);
    test->runner.return_tests = true;
    test->runner.on_probed = on_probed;
}

void return_test_use(struct return_test *test, const struct setup *setup)
{
    if (test->running) {
        test->running->queued = false;
        test->running = NULL;
        test->id = 0;
    }
    runner_use(&test->runner, setup); /* which kills the workers */
}

void return_test_ask(struct return_test *test, const Shealth__Recheck *request)
{
    bool begins = request->test && request->test != test->id;
    if (!begins && !request->stop_test)
        return;
    return_test_use(test, test->runner.setup);
    if (begins) {
        test->id = request->test;
        test->after_space = request->after_space;
        test->result = (struct result){0};
        run_from(test, 0);
    }
    test->on_change();
}

Shealth__ReturnTest return_test_describe(const struct setup *setup, const struct return_test *test)
{
    Shealth__ReturnTest out = SHEALTH__RETURN_TEST__INIT;
    vec_each (check, &setup->return_tests)
        out.after_any |= check_flag(check, "AfterAny");
    if (!test || !test->id)
        return out;
    out.id = test->id;
    out.running = test->running != NULL;
    out.status = test->result.status;
    out.summary = test->running ? test->running->check->name : (char *)test->result.summary;
    out.detail = (char *)test->result.detail;
    return out;
}
