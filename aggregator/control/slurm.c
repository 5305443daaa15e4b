#include "aggregator/control/slurm.h"

const struct slurm_backend *slurm_backend(const struct context *context)
{
    return config_text(&context->setup->config, "SlurmRestUrl") ? &slurm_rest : &slurm_scontrol;
}
