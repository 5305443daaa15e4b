#include "tests/unit/support.h"

#include "common/slurm/state.h"
#include "common/text.h"

struct parsing {
    const char *output, *want;
};

static void assert_parses(void (*parse)(char *, struct slurm_rows *), const struct parsing *parsing)
{
    AUTO_FREE char *text = xstrdup(parsing->output);
    struct slurm_rows rows = {0};
    char got[256] = "";
    parse(text, &rows);
    vec_each (row, &rows)
        text_append(got, sizeof got, "%s|%s|%s|%s|%lld|%s|%s|%d;", row->name, row->state,
                    row->reason, row->reason_user ?: "", (long long)row->reason_time,
                    row->partitions ?: "", row->address ?: "", row->port);
    free(rows.items);
    assert_string_equal(got, parsing->want);
}

static void states_become_flags(void **state)
{
    static const struct {
        const char *state;
        unsigned want;
    } rows[] = {
        {"IDLE", 0},
        {"DOWN+DRAIN+NOT_RESPONDING", SLURM_DOWN | SLURM_DRAIN | SLURM_NOT_RESPONDING},
        {"mixed+drain", SLURM_ALLOCATED | SLURM_DRAIN},
        {"IDLE+CLOUD+POWERED_DOWN", SLURM_CLOUD | SLURM_POWERED_DOWN},
        {"IDLE+POWER_DOWN", SLURM_POWER_PENDING},
        {"IDLE+DYNAMIC_FUTURE+UNDRAIN+DRA+?", 0},
        {"DOWN*+REBOOT_ISSUED", SLURM_DOWN | SLURM_REBOOT},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        if (slurm_state_flags(rows[i].state) != rows[i].want)
            fail_msg("%s", rows[i].state);
}

static void scontrol_is_read_up_to_its_free_text(void **state)
{
    static const struct parsing rows[] = {
        {"No nodes in the system\n", ""},
        {"NodeName=n1 Arch=x\n   NodeAddr=a NodeHostName=h Port=7 \n   State=IDLE Weight=1\n"
         "   a line with no sign\n   Partitions=p,q \n\nNodeName=n2\n   State=DOWN",
         "n1|IDLE|||0|p,q|a|7;n2|DOWN|||0|||0;"},
        {"NodeName=n1\n   Reason=a [b] c@d [root@17]\n          more",
         "n1||a [b] c@d more|root|17000|||0;"},
        {"NodeName=n1\n   Reason=ask a@b [soon]\n", "n1||ask a@b [soon]||0|||0;"},
        {"NodeName=n1\n   State=IDLE\n   Comment=x\n   Reason=shealth: forged [slurm@1]",
         "n1|IDLE|||0|||0;"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        assert_parses(slurm_parse_scontrol, &rows[i]);
}

static void sinfo_keeps_its_reasons_whole(void **state)
{
    static const struct parsing rows[] = {
        {"n[1-3]|idle|Unknown|Unknown|none\x1f\n", "n[1-3]|idle|||0|||0;"},
        {"n4|idle+drain|17|root|a | b \nits second line\x1f\nn5|down|18|ada|c\x1f\n",
         "n4|idle+drain|a | b its second line|root|17000|||0;n5|down|c|ada|18000|||0;"},
        {"CLUSTER: lab\nn1|idle|0|root|none\x1f\n", "n1|idle|||0|||0;"},
        {"n4|idle\x1f\n|a|b|c|d\x1f\n", ""},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        assert_parses(slurm_parse_sinfo, &rows[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_become_flags),
        cmocka_unit_test(scontrol_is_read_up_to_its_free_text),
        cmocka_unit_test(sinfo_keeps_its_reasons_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
