sources += files(
  'launch.c',
  'monitor.c',
  'spawner.c',
)
