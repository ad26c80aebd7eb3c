sources += files(
  'call.c',
  'caller.c',
  'confine.c',
  'notification.c',
  'receiver.c',
  'substitute.c',
)

subdir('filters')
