lib_sources += files(
  'chips.cpp',
  'cann.cpp',
  'core.cpp',
  'launch_traits.cpp',
  'soc.cpp',
)
