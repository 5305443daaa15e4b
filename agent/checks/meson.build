checks = static_library(
  'checks',
  'table.c',
  # The types.
  'command.c', 'config.c', 'cpu.c', 'disk.c', 'dns.c', 'file.c', 'gpu.c', 'infiniband.c',
  'kernel.c', 'link.c', 'memory.c', 'mount.c', 'munge.c', 'port.c', 'process.c', 'slurmd.c',
  'stray.c', 'stuck.c', 'unit.c', 'user.c',
  # What they share.
  'fault.c', 'latch.c', 'listener.c', 'mountinfo.c', 'nvml.c', 'processors.c', 'promise.c',
  'sysfs.c', 'tasks.c',
  c_args: strict,
  include_directories: top,
  dependencies: [munge, cc.find_library('dl')],
)

# common/ reads shealth.conf by the table of check types, so the two are linked together.
base = declare_dependency(
  link_with: [common, checks],
  include_directories: top,
  dependencies: munge,
)
