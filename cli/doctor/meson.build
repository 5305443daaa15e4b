doctor_sources = files(
  'doctor.c', 'faults.c', 'nameset.c', 'print.c', 'report.c',
  # The live cluster.
  'addresses.c', 'controller.c', 'exam.c', 'nodes.c', 'programs.c', 'settings.c',
  'shealth.c', 'switches.c', 'waiting.c',
  # Logs.
  'log_files.c', 'log_reader.c', 'signatures.c', 'stamp.c', 'tally.c',
)
