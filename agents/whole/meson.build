sources += files(
  'folders.c',
  'main.c',
  'table.c',
)
