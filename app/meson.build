app_sources = files(
  'atc.cpp',
  'cli.cpp',
  'compile.cpp',
  'compile_flags.cpp',
  'diff.cpp',
  'dump.cpp',
  'export.cpp',
  'load_flags.cpp',
  'main.cpp',
  'replay.cpp',
  'verify.cpp',
  'view.cpp',
)
