sources += files(
  'client_hello.c',
  'name_check.c',
  'opening.c',
  'request_host.c',
  'scanner.c',
)
