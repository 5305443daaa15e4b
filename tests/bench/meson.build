# The programs that scripts/bench uses. The lab's hosts find them in /opt/shealth/bin/tests/bench.
executable('bare_checks', 'bare_checks.c', dependencies: dependency('munge'))
executable('swarm', 'swarm.c', dependencies: uses['agent'])
executable('job_flood', 'job_flood.c', dependencies: uses['proto'])
executable('scale', 'scale.c', dependencies: uses['aggregator/core'])
shared_module('stall', 'stall.c', name_prefix: '', dependencies: cc.find_library('dl'),
              override_options: ['b_sanitize=none'])
