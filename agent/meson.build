probing = declare_dependency(
  link_with: static_library('probing', 'runner.c', c_args: strict, dependencies: [base, libuv]),
  dependencies: [base, libuv],
)
