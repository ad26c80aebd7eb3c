sources += files(
  'authority.c',
  'certificates.c',
  'echo_filter.c',
  'handshake.c',
  'http1.c',
  'http2.c',
  'packed_body.c',
  'passage.c',
  'queue.c',
  'request_fields.c',
  'session.c',
  'wire.c',
)
