project('jaild', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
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
  dependency('libnghttp2', static: archives),
  dependency('openssl', version: '>= 3', static: archives),
  dependency('threads'),
  dependency('zlib', static: archives),
]

root = include_directories('.')
sources = []
foreach folder : ['common', 'ipc', 'policy', 'seccomp', 'gate', 'protocols', 'nsbridge', 'ci', 'agents']
  subdir(folder)
endforeach
# This folder cannot have a meson.build of its own: its place in the build folder is that of the program.
sources += files(
  'jaild/attendance.c',
  'jaild/cli/change.c',
  'jaild/cli/check.c',
  'jaild/cli/check_files.c',
  'jaild/cli/doctor.c',
  'jaild/cli/exec.c',
  'jaild/cli/file_options.c',
  'jaild/cli/list.c',
  'jaild/cli/operand.c',
  'jaild/cli/options.c',
  'jaild/cli/probe.c',
  'jaild/cli/run.c',
  'jaild/cli/saved.c',
  'jaild/cli/start.c',
  'jaild/cli/status.c',
  'jaild/cli/stop.c',
  'jaild/cli/stray_command.c',
  'jaild/cli/usage.c',
  'jaild/cli/variables.c',
  'jaild/cli/watch.c',
  'jaild/control/address.c',
  'jaild/control/address_text.c',
  'jaild/control/agent_requests.c',
  'jaild/control/changes.c',
  'jaild/control/client.c',
  'jaild/control/peer.c',
  'jaild/control/questions.c',
  'jaild/control/rulings.c',
  'jaild/control/served.c',
  'jaild/control/server.c',
  'jaild/control/status.c',
  'jaild/control/unrelayed.c',
  'jaild/control/watchers.c',
  'jaild/detached.c',
  'jaild/exec/command.c',
  'jaild/exec/inheritance.c',
  'jaild/exec/terminal.c',
  'jaild/followed_files.c',
  'jaild/front_end.c',
  'jaild/inside_status.c',
  'jaild/inquiry.c',
  'jaild/launcher.c',
  'jaild/report/closed_sockets.c',
  'jaild/report/denial_lines.c',
  'jaild/report/git_index.c',
  'jaild/report/hearers.c',
  'jaild/report/hidden_tracked.c',
  'jaild/report/learn.c',
  'jaild/report/learn_file.c',
  'jaild/report/learn_paths.c',
  'jaild/report/line_writer.c',
  'jaild/report/log.c',
  'jaild/report/report.c',
  'jaild/report/say.c',
  'jaild/roots/certificate_files.c',
  'jaild/roots/entry.c',
  'jaild/roots/roots.c',
  'jaild/roots/roots_folder.c',
  'jaild/stand_in.c',
  'jaild/supervise.c',
  'jaild/user/accounts.c',
  'jaild/user/gpg_sockets.c',
  'jaild/user/lookup.c',
  'jaild/user/ssh_config.c',
  'jaild/user/ssh_includes.c',
  'jaild/user/user_database.c',
  'jaild/watch/canvas.c',
  'jaild/watch/json.c',
  'jaild/watch/screen.c',
  'jaild/witness.c',
)

parts = static_library('parts', sources, dependencies: libraries)
internals = declare_dependency(link_with: parts, dependencies: libraries, include_directories: root)

executable('jaild', 'jaild/main.c', dependencies: internals, link_args: static ? ['-static'] : [], pie: not static,
  install: true)

subdir('docs')
subdir('packaging')
subdir('tests')
