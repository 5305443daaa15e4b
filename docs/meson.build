install_subdir('.', install_dir: docdir, strip_directory: true,
               exclude_directories: 'man', exclude_files: 'meson.build')

scdoc = find_program('scdoc', required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : ['shealth.1', 'shealth.conf.5', 'shealth-agent.8', 'shealth-aggregator.8', 'shealth-hook.8',
                'shealth-jobcomp.8']
  source = configure_file(
    input: 'man' / page + '.scd',
    output: page + '.scd',
    # To scdoc, an underscore is markup.
    configuration: {
      'SYSCONFDIR': sysconfdir.replace('_', '\\_'),
      'SBINDIR': (get_option('prefix') / get_option('sbindir')).replace('_', '\\_'),
      'DOCDIR': docdir.replace('_', '\\_'),
    },
  )
  custom_target(
    page,
    input: source,
    output: page,
    command: ['sh', '-c', '"$0" <"$1"', scdoc, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
