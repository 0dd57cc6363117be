app_sources = files(
  'cli.cpp',
  'compile.cpp',
  'compile_flags.cpp',
  'export.cpp',
  'load_flags.cpp',
  'main.cpp',
)
