doctor_sources = files(
  'doctor.c', 'faults.c', 'nameset.c', 'print.c', 'report.c',
  'log_files.c', 'log_reader.c', 'signatures.c', 'stamp.c', 'tally.c',
)
