sources += files(
  'command.c',
  'diagnosis.c',
  'environment.c',
  'file_copies.c',
  'network_namespace.c',
  'pid_namespace.c',
  'program.c',
  'saved_state.c',
  'user.c',
  'user_namespace.c',
)
