executable('load', 'load.c')
executable('bare_relay', 'bare_relay.c')
executable('bare_gate', 'bare_gate.c', dependencies: internals)
executable('https_load', 'https_load.c', dependencies: [dependency('openssl'), dependency('threads')])
