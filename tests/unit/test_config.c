#include "tests/unit/support.h"

#include "agent/checks/checks.h"
#include "common/clock.h"
#include "common/config/selectors.h"
#include "common/text.h"

static struct setup *setup_of(const char *text)
{
    setenv("SLURM_CONF",
           scratch_file("slurm.conf", "SlurmctldHost=ctl\nTmpFS=/tmp/\nSlurmdSpoolDir=/spool/%n\n"
                                      "NodeName=gpu[01-04] Features=a100\nNodeName=cn[1-8]\n"
                                      "PartitionName=fast Nodes=gpu[01-04]\n"),
           true);
    struct setup *setup = setup_read(scratch_file("shealth.conf", text));
    setup_plan(setup, "gpu02");
    return setup;
}

static const struct check *find(const struct setup *setup, const char *name)
{
    vec_each (check, &setup->checks)
        if (text_is(check->name, name))
            return check;
    return NULL;
}

static void mistakes_name_line_and_cause(void **state)
{
    static const struct {
        const char *text, *cause;
    } rows[] = {
        {"\nIntervall=5", "shealth.conf:2: unknown key 'Intervall'; did you mean Interval?"},
        {"Chek=dns", "did you mean Check?"},
        {"Partition=a MaxDrained=1", "did you mean PartitionName?"},
        {"Mode: enforce", "expected Key=value at 'Mode: enforce'"},
        {"Mode=", "Mode: the value is missing"},
        {"Mode=enforcing", "did you mean enforce?"},
        {"Port=65536", "not a port"},
        {"Interval=0", "not between 100ms and 1d"},
        {"Interval=5 min", "expected Key=value at 'min'"},
        {"MaxDrained=101%", "more than 100%"},
        {"MaxDrained=%", "is not a number"},
        {"DrainCloudNodes=maybe", "neither yes nor no"},
        {"StateDir=state", "not an absolute path"},
        {"MetricsListen=localhost", "neither PORT nor ADDRESS:PORT"},
        {"MetricsListen=[::1]:", "neither PORT nor ADDRESS:PORT"},
        {"SlurmRestUrl=ctl:6820", "does not start with http://"},
        {"SlurmRestUrl=HTTPS://ada:secret@ctl", "a password does not belong"},
        {"PartitionName=a", "MaxDrained= or Mode= is missing"},
        {"Check=disc", "did you mean disk?"},
        {"Check=disk Path=/a MinFree=10", "needs a unit"},
        {"Check=disk Path=\"/a", "quotes are not closed"},
        {"Check=dns Path=/a", "Check=dns: unknown key 'Path'"},
        {"Check=dns Nodes=n[1-", "host list 'n[1-'"},
        {"Check=dns Nodes=/(/", "not a regular expression"},
        {"Check=dns Nodes=/((a{99}){99}){99}/", "repeats too much"},
        {"Check=mount Path=/a Type='nfs*'", "Type: only straight double quotes"},
        {"Check=mount Path=/a Type=“nfs*”", "Type: only straight double quotes"},
        {"Aggregator='ctl'", "Aggregator: only straight double quotes"},
        {"Mode=\033[2J", "'?[2J'"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_SETUP struct setup *setup = setup_of(rows[i].text);
        assert_contains(setup->config.problems.count ? setup->config.problems.items[0] : NULL,
                        rows[i].cause);
    }
}

static void a_bad_line_is_skipped_whole(void **state)
{
    AUTO_SETUP struct setup *setup =
        setup_of("Mode=enforce Port=x\nCheck=dns Action=off Nodez=cn1\ninterval = 1M");
    assert_int_equal(setup->config.problems.count, 2);
    assert_string_equal(config_text(&setup->config, "Mode"), "observe");
    assert_non_null(find(setup, "dns"));
    assert_int_equal(config_number(&setup->config, "Interval"), MINUTE);
}

static void lines_apply_to_the_nodes_that_they_select(void **state)
{
    static const struct {
        const char *keys;
        bool applies;
    } rows[] = {
        {"Nodes=gpu[01-02]", true},
        {"Nodes=gpu[1-2]", false},
        {"Nodes=cn1,gpu*", true},
        {"Nodes=ALL", true},
        {"Nodes=/^gpu0[24]$/", true},
        {"Nodes=/^cn/", false},
        {"Nodes=gpu* ExceptNodes=gpu02", false},
        {"Partitions=slow,fast", true},
        {"Partitions=slow", false},
        {"Features=A100", true},
        {"Features=a10", false},
        {"Features=a100 Nodes=cn1", false},
        {"Action=off", false},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_FREE char *line = xformat("check=DISK path=//data/ %s", rows[i].keys);
        AUTO_SETUP struct setup *setup = setup_of(line);
        if (setup->config.problems.count || !find(setup, "disk:/data") == rows[i].applies)
            fail_msg("%s", rows[i].keys);
    }
}

static void lines_adjust_or_replace_the_default_checks(void **state)
{
    AUTO_SETUP struct setup *setup =
        setup_of("Check=disk MinFree=2G Grace=1s\nCheck=disk Path=/tmp Action=warn\nGrace=7s");
    const struct check *tmp = find(setup, "disk:/tmp"), *spool = find(setup, "disk:/spool/gpu02");
    assert_null(find(setup, "disk:/tmp/"));
    assert_string_equal(check_text(spool, "MinFree"), "2G");
    assert_int_equal(spool->grace, SECOND);
    assert_null(check_text(tmp, "MinFree"));
    assert_int_equal(tmp->grace, 7 * SECOND);
    assert_int_equal(tmp->action, ACTION_WARN);
    assert_null(check_text(find(setup, "disk:/dev/shm"), "MinFree"));
    AUTO_SETUP struct setup *off = setup_of("Check=disk Action=off");
    assert_null(find(off, "disk:/dev/shm"));
}

static void budgets_are_per_partition(void **state)
{
    static const struct {
        const char *text;
        size_t nodes, want;
    } rows[] = {
        {"", 1000, 100},
        {"", 5, 2},
        {"MaxDrained=1", 1000, 1},
        {"MaxDrained=0", 1000, 0},
        {"MaxDrained=1\nPartitionName=fast MaxDrained=50%", 9, 4},
        {"PartitionName=slow MaxDrained=50%", 100, 10},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_SETUP struct setup *setup = setup_of(rows[i].text);
        assert_int_equal(config_budget(&setup->config, "fast", rows[i].nodes), rows[i].want);
    }
}

static void a_check_name_gives_its_type_and_every_type_a_probe(void **state)
{
    assert_ptr_equal(check_type_of("disk:/tmp"), &check_disk);
    assert_ptr_equal(check_type_of("gpu"), &check_gpu);
    assert_null(check_type_of("diskette:/a"));
    assert_null(check_type_of(""));
    for (const struct check_type *const *type = check_types; *type; type++) {
        assert_int_equal(!prober_of(*type), (*type)->by_aggregator);
        assert_int_equal((*type)->own_hardware,
                         text_list_has("cpu,memory,gpu,kernel", (*type)->name));
    }
}

static void long_names_that_differ_late_stay_apart(void **state)
{
    AUTO_FREE char *text = xformat("Check=file Path=/%0300d\nCheck=file Path=/%0300d\n"
                                   "Check=file Path=/%0300d MinSize=1B\nCheck=file Path=/%0249d",
                                   1, 2, 1, 3);
    AUTO_SETUP struct setup *setup = setup_of(text);
    setup_plan(setup, "cn1");
    const struct check *files = setup->checks.items + setup->checks.count - 3;
    assert_ptr_not_equal(files[-1].type, &check_file);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(strlen(files[i].name), CHECK_NAME_SIZE - 1);
    assert_string_equal(check_text(&files[0], "MinSize"), "1B");
    assert_contains(files[1].name, "000...");
    assert_contains(files[2].name, "0003");
}

static void a_selector_that_fits_no_node_is_named(void **state)
{
    static const struct {
        const char *text, *want;
    } rows[] = {
        {"Check=stuck Partitions=FAST Features=a100 Nodes=cn[8-20] ExceptNodes=/^gpu/"},
        {"Check=stuck Nodes=c*8\nCheck=stray Nodes=ALL\nPartitionName=fast MaxDrained=1"},
        {"\nCheck=stuck Partitions=fast,fsat",
         ":2: Partitions=fsat matches nothing in slurm.conf; did you mean fast?"},
        {"Check=stuck Features=h100\nCheck=stray Features=h100", ":1: Features=h100 matches"},
        {"Check=stuck Nodes=cn[01-08]", "Nodes=cn[01-08] matches"},
        {"Check=stuck Nodes=x*", "Nodes=x* matches"},
        {"Check=stuck ExceptNodes=/^login/", "ExceptNodes=/^login/ matches"},
        {"PartitionName=slow MaxDrained=1", "PartitionName=slow matches"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_SETUP struct setup *setup = setup_of(rows[i].text);
        AUTO_STRINGS struct strings unmatched = selectors_unmatched(setup, true);
        assert_int_equal(setup->config.problems.count, 0);
        assert_int_equal(unmatched.count, rows[i].want != NULL);
        if (rows[i].want)
            assert_contains(unmatched.items[0], rows[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_name_line_and_cause),
        cmocka_unit_test(a_bad_line_is_skipped_whole),
        cmocka_unit_test(lines_apply_to_the_nodes_that_they_select),
        cmocka_unit_test(lines_adjust_or_replace_the_default_checks),
        cmocka_unit_test(budgets_are_per_partition),
        cmocka_unit_test(a_selector_that_fits_no_node_is_named),
        cmocka_unit_test(long_names_that_differ_late_stay_apart),
        cmocka_unit_test(a_check_name_gives_its_type_and_every_type_a_probe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
