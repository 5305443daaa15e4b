executable('random_hostlists', 'random_hostlists.c', link_with: support, dependencies: [uses['agent'], cmocka])
