/* What scontrol and sinfo print, which holds text that users wrote. */
#include "tests/fuzz/support.h"

#include "common/slurm/state.h"

static void parse_with(void (*parse)(char *, struct slurm_rows *), const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    struct slurm_rows rows = {0};
    parse(text, &rows);
    vec_each (row, &rows) {
        assert(!strchr(row->name, '\n') && !strchr(row->reason, '\n') && row->reason_time >= 0);
        slurm_state_flags(row->state);
    }
    free(rows.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_with(slurm_parse_scontrol, data, size);
    parse_with(slurm_parse_sinfo, data, size);
    return 0;
}
