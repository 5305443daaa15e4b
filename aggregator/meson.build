aggregator_dependencies = [proto, jansson, dependency('sqlite3'), dependency('libcurl'),
                           dependency('libmicrohttpd')]
aggregator = declare_dependency(
  link_with: static_library(
    'aggregator',
    # What is known and what is decided, free of I/O.
    'blame.c', 'by_hand.c', 'evidence.c', 'explain.c', 'fleet.c', 'incidents.c', 'opinion.c', 'ownership.c',
    'phrases.c', 'policy.c',
    # The daemon around it.
    'actuator.c', 'admission.c', 'aggregator.c', 'child.c', 'describe.c', 'gate.c', 'journal.c',
    'knock.c', 'munge_queue.c', 'mutes.c', 'orders.c', 'peer.c', 'queries.c', 'request.c', 'roster.c',
    'scontrol.c', 'server.c', 'watch.c',
    # Over HTTP.
    'alerts.c', 'http.c', 'metrics.c', 'notify.c', 'rest.c', 'webhook.c',
    c_args: strict,
    dependencies: aggregator_dependencies,
  ),
  dependencies: aggregator_dependencies,
)
