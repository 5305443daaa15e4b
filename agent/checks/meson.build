checks = static_library(
  'checks',
  'config.c', 'disk.c', 'dns.c', 'listener.c', 'mount.c', 'mountinfo.c', 'munge.c', 'port.c',
  'slurmd.c', 'table.c',
  c_args: strict,
  include_directories: top,
  dependencies: munge,
)

# common/ reads shealth.conf by the table of check types, so the two are linked together.
base = declare_dependency(
  link_with: [common, checks],
  include_directories: top,
  dependencies: munge,
)
