# Each fuzz_NAME.c is a libFuzzer target. They need clang, so only scripts/fuzz builds them.
listing = run_command('sh', '-c', 'cd "$0" && ls fuzz_*.c', meson.current_source_dir(), check: true)

foreach source : listing.stdout().split()
  executable(
    source.split('.')[0], source, 'support.c',
    dependencies: uses['cli'],
    link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=file_read,--wrap=glob64'],
    build_by_default: false,
  )
endforeach
