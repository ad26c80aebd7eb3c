scdoc = find_program('scdoc', native: true, required: get_option('man_pages'))
if scdoc.found()
  foreach page, section : {'jaild.1': 'man1', 'jaild-agent.1': 'man1', 'jaild-shell.1': 'man1',
      'jaild-seccomp-profile.1': 'man1', 'jaild-policy.5': 'man5', 'jaild-files.7': 'man7', 'jaild-jails.7': 'man7',
      'jaild-secrets.7': 'man7'}
    custom_target(page, input: page + '.scd', output: page, command: scdoc, feed: true, capture: true,
      install: true, install_dir: get_option('mandir') / section)
  endforeach
endif
