/* A person's recheck, drain and resume. They wait for nodes and for Slurm, so they reply later. */
#pragma once

/* Call after a review: takes on those whose nodes have answered. */
void admin_commands_review(void);
void admin_commands_stop(void);
