/* A person's recheck, drain and resume. They wait for nodes or for Slurm, and reply afterwards. */
#pragma once

/* Call after a review: goes on with those whose nodes have answered. */
void orders_review(void);
void orders_stop(void);
