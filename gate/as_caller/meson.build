sources += files(
  'credentials.c',
  'path_walk.c',
  'proc_folder.c',
  'proc_links.c',
)
