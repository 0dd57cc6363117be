lib_sources += files(
  'context.cpp',
  'declare.cpp',
  'guard.cpp',
  'host_kernel.cpp',
  'node_context.cpp',
  'plugins.cpp',
)

# The second folder has GE's header names, such as graph/custom_op.h.
plugin_include = include_directories('include', 'include/omc/ge')
install_subdir('include/omc', install_dir: get_option('includedir'))
