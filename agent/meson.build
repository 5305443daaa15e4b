agent_dependencies = [proto]
agent = declare_dependency(
  link_with: static_library(
    'agent',
    'errand.c', 'hook_server.c', 'report.c', 'runner.c', 'schedule.c', 'uplink.c',
    c_args: strict,
    dependencies: agent_dependencies,
  ),
  dependencies: agent_dependencies,
)
