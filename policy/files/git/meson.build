sources += files(
  'change.c',
  'inspection.c',
  'repository.c',
)
