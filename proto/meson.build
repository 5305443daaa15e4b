wire = custom_target(
  'shealth.pb-c',
  input: 'shealth.proto',
  output: ['shealth.pb-c.c', 'shealth.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

proto_dependencies = [base, libuv, dependency('libprotobuf-c'), dependency('libsodium')]
proto = declare_dependency(
  link_with: static_library(
    'proto',
    'channel.c', 'credential.c', 'link.c', 'session.c', wire,
    c_args: strict,
    dependencies: proto_dependencies,
  ),
  sources: wire[1],
  dependencies: proto_dependencies,
)
