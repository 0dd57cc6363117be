lib_sources += files(
  'float_codes.cpp',
  'tensor_type.cpp',
)
