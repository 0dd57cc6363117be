lib_sources += files(
  'answers.cpp',
  'critical_path.cpp',
  'events.cpp',
  'links.cpp',
  'memory_use.cpp',
  'needs.cpp',
)
