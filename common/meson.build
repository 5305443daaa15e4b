common = static_library(
  'common',
  'base.c', 'check.c', 'clock.c', 'config.c', 'controller.c', 'daemon.c', 'err.c', 'file.c', 'hostlist.c', 'keys.c',
  'keyvalue.c', 'log.c', 'munged.c', 'net.c', 'process.c', 'result.c', 'setup.c', 'slurm_conf.c', 'slurm_state.c',
  'text.c', 'topology.c', 'trust.c', 'units.c',
  c_args: strict,
  dependencies: [munge, libuv],
  include_directories: top,
)
