# The programs that scripts/bench uses. The lab's hosts find them in /opt/shealth/bin/tests/bench.
executable('bare_checks', 'bare_checks.c', dependencies: munge)
executable('swarm', 'swarm.c', dependencies: proto)
executable('scale', 'scale.c', dependencies: aggregator)
