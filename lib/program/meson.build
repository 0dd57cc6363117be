lib_sources += files(
  'check.cpp',
  'regions.cpp',
)
