app_sources = files(
  'cli.cpp',
  'main.cpp',
)
