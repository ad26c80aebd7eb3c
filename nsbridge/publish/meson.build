sources += files(
  'host_ports.c',
  'publisher.c',
  'servers.c',
  'visitor.c',
)
