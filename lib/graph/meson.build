lib_sources += files(
  'arguments.cpp',
  'check.cpp',
  'check_node.cpp',
  'complete.cpp',
  'edits.cpp',
  'metadata.cpp',
  'names.cpp',
  'op_names.cpp',
  'problems.cpp',
  'sort.cpp',
  'supported_tensors.cpp',
)
