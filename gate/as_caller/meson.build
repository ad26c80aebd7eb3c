sources += files(
  'credentials.c',
  'path_walk.c',
  'proc_links.c',
)
