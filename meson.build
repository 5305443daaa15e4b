project(
  'shealth', 'c',
  version: '1.0.0',
  meson_version: '>= 0.58',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=1', 'b_pie=true'],
)

cc = meson.get_compiler('c')
top = include_directories('.')
sysconfdir = get_option('prefix') / get_option('sysconfdir')
docdir = get_option('prefix') / get_option('datadir') / 'doc/shealth'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DVERSION="@0@"'.format(meson.project_version()),
  '-DSYSCONFDIR="@0@"'.format(sysconfdir),
  '-fstack-protector-strong',
  '-ffunction-sections',
  '-fdata-sections',
  language: 'c',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'c')
# If UBSan may go on after a null argument, GCC warns about the path that it has added itself.
if get_option('b_sanitize').contains('undefined')
  add_project_arguments('-fno-sanitize-recover=all', language: 'c')
endif

# For the source, not the tests. Tables leave their optional columns out.
strict = [
  '-Wextra', '-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
]

libuv = dependency('libuv')
munge = dependency('munge')
jansson = dependency('jansson')
smartcols = dependency('smartcols')

subdir('common')
subdir('agent/checks')
subdir('proto')
subdir('agent')
subdir('aggregator')
subdir('cli')

executable('shealth', 'cli/main.c', c_args: strict, dependencies: cli, install: true)
foreach name, parts : {
  'shealth-agent': ['agent/main.c', agent],
  'shealth-aggregator': ['aggregator/main.c', aggregator],
  'shealth-hook': ['agent/hook.c', agent],
}
  executable(name, parts[0], c_args: strict, dependencies: parts[1],
             install: true, install_dir: get_option('sbindir'))
endforeach

subdir('deploy')
subdir('docs')
subdir('tests/bench')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests/unit')
  subdir('tests/fuzz')
  subdir('tests/lab')
endif
