lib_sources += files(
  'float_codes.cpp',
  'format.cpp',
  'tensor_type.cpp',
)
