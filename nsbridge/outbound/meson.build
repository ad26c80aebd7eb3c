sources += files(
  'attempt.c',
  'dial.c',
  'upstream_tunnel.c',
)
