/* shealth.conf, as far as the checks that it gives to a node. */
#include "tests/fuzz/support.h"

#include "common/config/setup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    serve_files(data, size);
    AUTO_SETUP struct setup *setup = setup_read("/nowhere/0");
    vec_each (problem, &setup->config.problems)
        assert_clean(*problem);
    config_budget(&setup->config, "main", 100);
    setup_plan(setup, "n1");
    vec_each (check, &setup->checks) {
        assert_clean(check->name);
        assert(check->interval > 0 && check->timeout > 0 && check->grace >= 0);
    }
    return 0;
}
