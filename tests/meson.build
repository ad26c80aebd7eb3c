check = dependency('check', required: get_option('unit_tests'))
if not check.found()
  subdir_done()
endif

unit = static_library('unit', 'unit/unit.c', dependencies: [internals, check])
foreach module : [
  'body', 'bytes', 'classify', 'destination', 'dns', 'explain', 'hosts', 'http', 'naming', 'parent', 'policy',
  'publication', 'rule', 'ruleset', 'settings', 'slots', 'socks', 'standins', 'text', 'wire',
]
  program = executable('test_' + module, 'unit/test_@0@.c'.format(module), link_with: unit,
    dependencies: [internals, check])
  test(module, program, timeout: 300)
endforeach

# fuzz/run builds the real fuzzers. Compiling them here keeps them under the same warnings, and shows them to clang-tidy.
static_library('fuzz',
  'fuzz/dns.c', 'fuzz/fuzz.c', 'fuzz/http.c', 'fuzz/rules.c', 'fuzz/settings.c', 'fuzz/socks.c', 'fuzz/wire.c',
  dependencies: internals)

subdir('bench')
subdir('e2e/programs')
