sources += files(
  'change.c',
  'classify.c',
  'describe.c',
  'destination.c',
  'document.c',
  'explain.c',
  'hosts.c',
  'lookalike.c',
  'managed_domains.c',
  'name_verdict.c',
  'path_variable.c',
  'policy.c',
  'publication.c',
  'resolv_conf.c',
  'rule.c',
  'ruleset.c',
  'search_list.c',
  'settings.c',
  'shadowing.c',
  'trust.c',
  'upstream.c',
  'verdict.c',
  'warnings.c',
)

subdir('files')
subdir('settings')
