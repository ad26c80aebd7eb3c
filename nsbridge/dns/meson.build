sources += files(
  'answers.c',
  'dns_message.c',
  'name_table.c',
  'nameserver.c',
  'resolver.c',
)
