nhc_sources = files(
  'builtins.c', 'call.c', 'commands.c', 'draft.c', 'files.c', 'filesystems.c', 'hardware.c',
  'import.c', 'match.c', 'processes.c', 'shell.c',
)
