project(
  'shealth', 'c',
  version: '1.1.0',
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

subdir('proto')
subdir('web')

# Only aggregator/core may change the fleet: see fleet.h.
fleet_read_only = declare_dependency(compile_args: '-DCORE_ONLY=const')

# Each folder is one static library, and this is all that it may use, with what those use in turn.
layers = [
  ['common', [], [dependency('libuv'), dependency('munge')]],
  ['common/slurm', ['common'], []],
  ['common/slurm/topology', ['common/slurm'], [dependency('yaml-0.1')]],
  ['common/config', ['common/slurm'], []],
  ['proto', ['common/config'], [wire_header, dependency('libprotobuf-c'), dependency('libsodium')]],

  ['agent/sys', ['common'], [cc.find_library('dl')]],
  ['agent/checks', ['agent/sys', 'common/config'], []],
  ['agent', ['agent/checks', 'proto'], []],

  ['aggregator/core', ['proto'], [dependency('jansson')]],
  ['aggregator/store', ['aggregator/core'], [fleet_read_only, dependency('sqlite3')]],
  ['aggregator/control', ['aggregator/store', 'common/slurm/topology'], [dependency('libcurl')]],
  ['aggregator/standby', ['aggregator/control'], []],
  ['aggregator/server', ['aggregator/standby'], []],
  ['aggregator/api', ['aggregator/server'], []],
  ['aggregator/outputs', ['aggregator/api'], [dependency('libmicrohttpd')]],
  ['aggregator', ['aggregator/outputs'], []],

  ['cli', ['agent', 'aggregator/core',  'common/slurm/topology'], [dependency('smartcols')]],
]
programs = {
  'shealth': ['cli/main.c', 'cli', 'bindir'],
  'shealth-agent': ['agent/main.c', 'agent', 'sbindir'],
  'shealth-aggregator': ['aggregator/main.c', 'aggregator', 'sbindir'],
  'shealth-hook': ['agent/hook.c', 'agent', 'sbindir'],
  'shealth-jobcomp': ['aggregator/jobcomp.c', 'proto', 'sbindir'],
}

# A library holds the C files below its folder, less other libraries' and the programs' own.
taken = []
foreach name, program : programs
  taken += program[0]
endforeach
folders = []
foreach layer : layers
  folders += layer[0]
endforeach

empty_main = configure_file(output: 'empty_main.c', capture: true,
                            command: ['echo', 'int main(void) { return 0; }'])
generated = {'proto': wire[0], 'aggregator/outputs': web_files}
uses = {}
foreach layer : layers
  folder = layer[0]
  find = ['find', folder]
  foreach other : folders + taken
    if other != folder
      find += ['-path', other, '-prune', '-o']
    endif
  endforeach
  listing = run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT" && "$@" -name "*.c" -print | sort',
                        'sh', find, check: true)
  sources = [listing.stdout().split(), generated.get(folder, [])]
  allowed = layer[2]
  foreach other : layer[1]
    allowed += uses[other]
  endforeach
  library = static_library(folder.underscorify(), sources, c_args: strict, dependencies: allowed)
  uses += {folder: declare_dependency(link_with: library, include_directories: top,
                                      dependencies: allowed)}
  # Linked whole, and with nothing else, a library that uses more than it may leaves a symbol
  # undefined. A program would hide that, since it links all of its libraries as one group.
  executable('only_' + folder.underscorify(), empty_main, link_whole: library,
             dependencies: allowed, link_args: '-Wl,--no-gc-sections')
endforeach

foreach name, program : programs
  executable(name, program[0], c_args: strict, dependencies: uses[program[1]],
             install: true, install_dir: get_option(program[2]))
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
