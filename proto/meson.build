wire = custom_target(
  'shealth.pb-c',
  input: 'shealth.proto',
  output: ['shealth.pb-c.c', 'shealth.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
wire_header = declare_dependency(sources: wire[1])
