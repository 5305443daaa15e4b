# The programs that scripts/bench uses. The lab's hosts find them in /opt/shealth/bin/tests/bench.
executable('bare_checks', 'bare_checks.c', dependencies: dependency('munge'))
executable('swarm', 'swarm.c', dependencies: uses['agent'])
executable('scale', 'scale.c', dependencies: uses['aggregator/core'])
