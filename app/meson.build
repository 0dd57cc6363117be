app_sources = files(
  'cli.cpp',
  'export.cpp',
  'load_flags.cpp',
  'main.cpp',
)
