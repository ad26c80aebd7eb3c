check = dependency('check', required: get_option('unit_tests'))
if not check.found()
  subdir_done()
endif

unit = static_library('unit', 'unit/tree.c', 'unit/unit.c', dependencies: [internals, check])
foreach module : [
  'advice', 'background_close', 'bytes', 'change', 'channel', 'ci', 'classify', 'cpu_quota', 'credentials', 'denial_lines',
  'destination', 'dns_message', 'error_lines', 'explain', 'file_rules', 'git', 'git_config', 'glob', 'hosts', 'http_body', 'http_head',
  'echo_filter', 'letter_case', 'request',
  'message', 'name_scanner', 'name_table', 'name_verdict', 'path', 'plan', 'policy', 'polling', 'publication',
  'real_path', 'redaction', 'request_form', 'resolv_conf', 'rule', 'ruleset', 'screen', 'search_list', 'settings', 'settings_paths',
  'shell_words', 'slots', 'socks_message', 'survey', 'text', 'upstream', 'verdict', 'witness',
]
  program = executable('test_' + module, 'unit/test_@0@.c'.format(module), link_with: unit,
    dependencies: [internals, check])
  test(module, program, timeout: 300)
endforeach

# fuzz/run builds the real fuzzers. Compiling them here keeps them under the same warnings, and shows them to clang-tidy.
static_library('fuzz',
  'fuzz/control.c', 'fuzz/dns.c', 'fuzz/file_settings.c', 'fuzz/fuzz.c', 'fuzz/git.c', 'fuzz/glob.c', 'fuzz/http.c',
  'fuzz/rules.c', 'fuzz/settings.c', 'fuzz/socks.c', 'fuzz/message.c', 'fuzz/tls_names.c',
  'fuzz/agent_settings.c', 'fuzz/arguments.c', 'fuzz/error_lines.c', 'fuzz/exports.c', 'fuzz/front_matter.c',
  'fuzz/git_index.c', 'fuzz/ledger.c', 'fuzz/request_form.c', 'fuzz/shell_words.c', 'fuzz/user_files.c',
  'fuzz/opened.c', 'fuzz/request.c',
  dependencies: internals)

subdir('bench')
subdir('e2e/programs')
