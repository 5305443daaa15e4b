#include "agent/checks/checks.h"

extern const struct prober slurmd_prober, launch_prober, controller_prober, port_prober,
    munge_prober, disk_prober, mount_prober, dns_prober, cpu_prober, memory_prober, link_prober,
    infiniband_prober, gpu_prober, kernel_prober, process_prober, unit_prober, stuck_prober,
    stray_prober, file_prober, user_prober, command_prober, config_prober;

static const struct prober *const probers[] = {
    &slurmd_prober,  &launch_prober,     &controller_prober, &port_prober,   &munge_prober,
    &disk_prober,    &mount_prober,      &dns_prober,        &cpu_prober,    &memory_prober,
    &link_prober,    &infiniband_prober, &gpu_prober,        &kernel_prober, &process_prober,
    &unit_prober,    &stuck_prober,      &stray_prober,      &file_prober,   &user_prober,
    &command_prober, &config_prober,
};

const struct prober *prober_of(const struct check_type *type)
{
    for (size_t i = 0; i < LENGTH(probers); i++)
        if (probers[i]->type == type)
            return probers[i];
    return NULL;
}
