lib_sources += files(
  'check.cpp',
  'check_node.cpp',
  'complete.cpp',
  'float_codes.cpp',
  'names.cpp',
  'problems.cpp',
  'sort.cpp',
  'tensor_type.cpp',
)
