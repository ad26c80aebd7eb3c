sources += files(
  'advice.c',
  'denied_paths.c',
  'expansion.c',
  'glob.c',
  'key_stores.c',
  'plan.c',
  'protected.c',
  'real_path.c',
  'redaction.c',
  'rules.c',
  'survey.c',
  'temporary.c',
  'write_verdict.c',
)

subdir('git')
