sources += files(
  'answers.c',
  'attendant.c',
  'capture.c',
  'error_lines.c',
  'needs.c',
  'news.c',
  'phrasing.c',
  'question.c',
  'shell_words.c',
  'start.c',
  'summary.c',
  'trust.c',
  'url.c',
)

subdir('claude')
subdir('whole')
