# Each test_NAME.c is a program. scripts/build finds a new one.
listing = run_command('sh', '-c', 'cd "$0" && ls test_*.c', meson.current_source_dir(), check: true)
support = static_library('support', 'support.c', dependencies: [uses['agent'], cmocka])

# The simulation stands between the aggregator and its clock, its nodes, Slurm and the disk.
wrapped = ['background_run', 'clock_steady', 'clock_wall', 'journal_write', 'slurm_backend',
           'slurm_reboot', 'sqlite3_open_v2']
simulation = declare_dependency(
  sources: files('simulation/daemon.c', 'simulation/hosts.c', 'simulation/outcomes.c',
                 'simulation/rules.c', 'simulation/slurm.c', 'simulation/world.c'),
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
)
extras = {
  'test_gate': declare_dependency(link_args: '-Wl,--wrap=clock_steady,--wrap=link_send'),
  'test_schedule': declare_dependency(link_args: '-Wl,--wrap=clock_wall'),
  'test_uplink': declare_dependency(link_args: '-Wl,--wrap=credential_make,--wrap=credential_read'),
  'test_simulation': simulation,
  'test_stories': simulation,
}

foreach source : listing.stdout().split()
  name = source.split('.')[0]
  program = executable(name, source, link_with: support, c_args: '-DUNIT_TEST',
                       dependencies: [uses['aggregator'], uses['cli'], cmocka, extras.get(name, [])])
  test(name, program, timeout: 300)
endforeach

# The command and lab tests load it in place of NVIDIA's.
shared_module('fake_nvml', 'fake_nvml.c', name_prefix: '', override_options: ['b_sanitize=none'])
