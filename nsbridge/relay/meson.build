sources += files(
  'flow.c',
  'relay.c',
)
