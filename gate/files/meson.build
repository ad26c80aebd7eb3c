sources += files(
  'first_creation.c',
  'landlock.c',
  'mounts.c',
  'name_probe.c',
  'reopen.c',
  'stage.c',
  'terminal_name.c',
  'upkeep.c',
  'view.c',
  'write_call.c',
  'writes.c',
)
