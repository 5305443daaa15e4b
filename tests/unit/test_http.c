#include "tests/unit/support.h"

#include "aggregator/control/http.h"

static struct context context;

static void on_reply(const struct http_reply *reply, void *error)
{
    err_set(error, "%s", reply->error);
    context.stopping = true;
}

static void test_a_change_that_waits_its_turn_is_not_sent_after_a_step_down(void **state)
{
    static struct http_client client = {1, 1024, .direct = true};
    CLEANUP(setup_free_at) struct setup *setup = setup_read(scratch_file("shealth.conf", ""));
    AUTO_FREE char *nobody = xformat("%s/socket", scratch_directory());
    context = (struct context){uv_default_loop(), .setup = setup};
    struct err errors[4];
    for (size_t i = 0; i < LENGTH(errors); i++) {
        http_send(&context, &(struct http_call){&client, "http://localhost/", nobody,
                                                .timeout = MINUTE, .changes_slurm = i % 2,
                                                .done = on_reply, .owner = &errors[i]});
        if (i == 1)
            http_give_up_changes("given up");
    }
    uv_run(context.loop, UV_RUN_DEFAULT);
    assert_contains(errors[0].text, "connect");
    assert_contains(errors[1].text, "given up");
    assert_contains(errors[2].text, "connect");
    assert_contains(errors[3].text, "not sent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_change_that_waits_its_turn_is_not_sent_after_a_step_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
