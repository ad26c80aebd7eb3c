sources += files(
  'advice.c',
  'denied_paths.c',
  'expansion.c',
  'from_settings.c',
  'git.c',
  'glob.c',
  'plan.c',
  'protected.c',
  'real_path.c',
  'rules.c',
  'survey.c',
  'write_verdict.c',
)
