sources += files(
  'change.c',
  'config.c',
  'discovery.c',
  'guard.c',
  'inspection.c',
  'keys.c',
  'layout.c',
  'repository.c',
  'sources.c',
  'todo.c',
  'url.c',
)
