lib_sources += files(
  'chips.cpp',
  'core.cpp',
  'soc.cpp',
)
