sources += files(
  'connect.c',
  'datagrams.c',
  'owner.c',
)
