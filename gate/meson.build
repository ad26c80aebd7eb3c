sources += files(
  'child_handlers.c',
  'foreground.c',
  'foreign_bind.c',
  'handover.c',
  'handshake.c',
  'hold.c',
  'inside.c',
  'leftovers.c',
  'listens.c',
  'main.c',
  'other_processes.c',
  'pending.c',
  'presence.c',
  'questions.c',
  'references.c',
  'route.c',
  'supervisor.c',
  'udp_ports.c',
)

subdir('as_caller')
subdir('exec')
subdir('files')
subdir('setup')
subdir('unix')
