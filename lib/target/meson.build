lib_sources += files(
  'core.cpp',
  'soc.cpp',
)
