lib_sources += files(
  'context.cpp',
  'declare.cpp',
  'node_context.cpp',
  'plugins.cpp',
)

plugin_include = include_directories('include')
install_headers('include/omc/plugin.h', subdir: 'omc')
