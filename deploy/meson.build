foreach unit : ['shealth-agent.service', 'shealth-aggregator.service']
  configure_file(
    input: 'systemd' / unit + '.in',
    output: unit,
    configuration: {'SBINDIR': get_option('prefix') / get_option('sbindir')},
    install_dir: 'lib/systemd/system',
  )
endforeach

install_data('completion.bash', rename: 'shealth',
             install_dir: get_option('datadir') / 'bash-completion/completions')

# Not in sysconfdir, where installing again would overwrite the site's own.
install_data('shealth.conf', install_dir: docdir / 'examples')
install_data('prometheus/shealth.rules.yml', install_dir: docdir / 'examples')
