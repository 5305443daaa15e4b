/* Keeps the node's facts up to date. A child reads them, since a driver may block. */
#pragma once

#include <uv.h>

#include "common/base.h"

struct fact_reader {
    char *facts; /* NULL until they have been read */
    void (*on_change)(struct fact_reader *reader);

    uv_timer_t timer;
    struct child_call *call;
};

/* Reads them at once, and then every five minutes. */
void fact_reader_start(struct fact_reader *reader, uv_loop_t *loop,
                       void (*on_change)(struct fact_reader *reader));
void fact_reader_refresh(struct fact_reader *reader);
void fact_reader_close(struct fact_reader *reader);
