sources += files(
  'asking.c',
  'clients.c',
  'connect_requests.c',
  'connections.c',
  'cpu_quota.c',
  'host.c',
  'idle_origins.c',
  'inside_dial.c',
  'live_rules.c',
  'main.c',
  'name_check.c',
  'opened.c',
  'permits.c',
  'protocols_link.c',
)

subdir('dns')
subdir('outbound')
subdir('publish')
subdir('relay')
subdir('udp')
