project('jaild', 'c',
  version: '0.1.0',
  meson_version: '>= 0.60',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
static = get_option('static')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DJAILD_VERSION="@0@"'.format(meson.project_version()),
  '-DJAILD_DATADIR="@0@"'.format(get_option('prefix') / get_option('datadir') / 'jaild'),
  '-DJAILD_STATIC=@0@'.format(static.to_int()),
  '-fno-strict-aliasing', # libev's macros need it
  '-fstack-protector-strong',
  '-Wshadow', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat-security',
  # Callbacks have fixed signatures, and tables leave out the fields that a row does not need.
  '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  language: 'c',
)
if get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

archives = static or (get_option('archives') and cc.find_library('ev', static: true, required: false).found())
libraries = [
  cc.find_library('ev', has_headers: 'ev.h', static: archives),
  dependency('jansson', static: archives),
  dependency('libcares', static: archives),
  dependency('libnl-3.0', static: archives, include_type: 'system'),
  dependency('threads'),
]

common_sources = files(
  'common/bytes.c',
  'common/caps.c',
  'common/channel.c',
  'common/diag.c',
  'common/endpoint.c',
  'common/fault.c',
  'common/fd.c',
  'common/process.c',
  'common/slots.c',
  'common/text.c',
  'common/wire.c',
)

policy_sources = files(
  'nsbridge/policy/classify.c',
  'nsbridge/policy/destination.c',
  'nsbridge/policy/document.c',
  'nsbridge/policy/explain.c',
  'nsbridge/policy/hosts.c',
  'nsbridge/policy/parent.c',
  'nsbridge/policy/policy.c',
  'nsbridge/policy/publication.c',
  'nsbridge/policy/rule.c',
  'nsbridge/policy/ruleset.c',
  'nsbridge/policy/settings.c',
)

bridge_sources = files(
  'nsbridge/attempt.c',
  'nsbridge/body.c',
  'nsbridge/bridge.c',
  'nsbridge/chain.c',
  'nsbridge/client.c',
  'nsbridge/connects.c',
  'nsbridge/dial.c',
  'nsbridge/dns.c',
  'nsbridge/exchange.c',
  'nsbridge/flow.c',
  'nsbridge/http.c',
  'nsbridge/http_service.c',
  'nsbridge/hub.c',
  'nsbridge/inward.c',
  'nsbridge/judge.c',
  'nsbridge/nameserver.c',
  'nsbridge/naming.c',
  'nsbridge/peer.c',
  'nsbridge/publish.c',
  'nsbridge/relay.c',
  'nsbridge/resolver.c',
  'nsbridge/socks.c',
  'nsbridge/socks_service.c',
  'nsbridge/standins.c',
)

gate_sources = files(
  'seccomp/call.c',
  'seccomp/caller.c',
  'seccomp/confine.c',
  'seccomp/direct.c',
  'seccomp/door.c',
  'seccomp/errands.c',
  'seccomp/gate.c',
  'seccomp/guise.c',
  'seccomp/question.c',
  'seccomp/unix_call.c',
  'seccomp/unix_owner.c',
)

launcher_sources = files(
  'jaild/account.c',
  'jaild/check.c',
  'jaild/command.c',
  'jaild/denials.c',
  'jaild/diagnosis.c',
  'jaild/doctor.c',
  'jaild/environment.c',
  'jaild/heritage.c',
  'jaild/keeper.c',
  'jaild/launcher.c',
  'jaild/learn.c',
  'jaild/logline.c',
  'jaild/network.c',
  'jaild/operand.c',
  'jaild/options.c',
  'jaild/outlet.c',
  'jaild/probe.c',
  'jaild/report.c',
  'jaild/run.c',
  'jaild/say.c',
  'jaild/sweep.c',
  'jaild/userns.c',
)

root = include_directories('.')
filter_compiler = executable('compile-filters',
  'seccomp/filters/bridge.c', 'seccomp/filters/command.c', 'seccomp/filters/compile.c', 'seccomp/filters/table.c',
  dependencies: dependency('libseccomp', version: '>= 2.5'))
filter_code = custom_target('filter_code', output: 'filter_code.c', command: filter_compiler, capture: true)

parts = static_library('parts', filter_code, common_sources, policy_sources, bridge_sources, gate_sources, launcher_sources,
  dependencies: libraries)
internals = declare_dependency(link_with: parts, dependencies: libraries, include_directories: root)

executable('jaild', 'jaild/main.c', dependencies: internals, link_args: static ? ['-static'] : [], pie: not static,
  install: true)

subdir('docs')
subdir('packaging')
subdir('tests')
