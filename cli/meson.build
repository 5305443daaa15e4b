subdir('doctor')
subdir('nhc')

cli_dependencies = [agent, jansson, smartcols]
cli = declare_dependency(
  link_with: static_library(
    'cli',
    'check.c', 'checks.c', 'config.c', 'output.c', 'suggest.c',
    'drain.c', 'folding.c', 'history.c', 'map.c', 'mute.c', 'overview.c', 'query.c', 'status.c',
    'watch.c', 'why.c',
    doctor_sources, nhc_sources,
    c_args: strict,
    dependencies: cli_dependencies,
  ),
  dependencies: cli_dependencies,
)
