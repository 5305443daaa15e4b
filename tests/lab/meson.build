# The lab's hosts find these in /opt/shealth/bin/tests/lab.
executable('random_hostlists', 'random_hostlists.c', link_with: support, dependencies: [base, cmocka])
