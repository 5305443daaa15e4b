/* Work that may wait for a disk, a name or a directory server, kept off the event loop. Each job
 * has a thread of its own, so one that hangs delays no other: the caller bounds their number. */
#pragma once

#include <uv.h>

typedef void background_step(void *data);

/* Runs work on the thread, and then done on the loop: once, and never from within this call. */
void background_run(uv_loop_t *loop, background_step *work, background_step *done, void *data);
