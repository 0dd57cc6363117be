lib_sources += files(
  'format.cpp',
  'token.cpp',
)
