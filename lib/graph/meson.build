lib_sources += files(
  'check.cpp',
  'check_node.cpp',
  'complete.cpp',
  'names.cpp',
  'problems.cpp',
  'sort.cpp',
)
