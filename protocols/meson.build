sources += files(
  'buffered_socket.c',
  'client.c',
  'departure.c',
  'main.c',
  'socket_loop.c',
)

subdir('dns')
subdir('http')
subdir('names')
subdir('opened')
subdir('socks')
