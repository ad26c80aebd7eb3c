sources += files(
  'datagram.c',
  'flows.c',
)
