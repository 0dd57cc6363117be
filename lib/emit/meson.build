lib_sources += files(
  'addresses.cpp',
  'emit.cpp',
)
