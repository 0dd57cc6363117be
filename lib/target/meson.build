lib_sources += files(
  'chips.cpp',
  'cann.cpp',
  'core.cpp',
  'soc.cpp',
)
