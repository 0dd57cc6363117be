lib_sources += files(
  'check.cpp',
)
