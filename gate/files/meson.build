sources += files(
  'first_creation.c',
  'landlock.c',
  'mounts.c',
  'name_probe.c',
  'reopen.c',
  'stage.c',
  'upkeep.c',
  'view.c',
  'write_call.c',
  'writes.c',
)
