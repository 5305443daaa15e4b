# Each test_NAME.c is a program. A new one is found when meson is next configured.
listing = run_command('sh', '-c', 'cd "$0" && ls test_*.c', meson.current_source_dir(), check: true)
support = static_library('support', 'support.c', dependencies: [base, cmocka])

foreach source : listing.stdout().split()
  name = source.split('.')[0]
  program = executable(name, source, link_with: support, dependencies: [aggregator, cli, cmocka])
  test(name, program, timeout: 300)
endforeach

# The command and lab tests load it in place of NVIDIA's.
shared_module('fake_nvml', 'fake_nvml.c', name_prefix: '', override_options: ['b_sanitize=none'])
