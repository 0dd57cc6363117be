# Each becomes build/testdata/plugins/libNAME.so.
example_plugins = {
  'example_kernels': files('example_kernels.cpp'),
  'prefix_attention': files('prefix_attention.cpp'),
  'probe': files('probe.cpp'),
  'test_kernels': files('test_kernels.cpp'),
}
plugin_libraries = []
foreach name, sources : example_plugins
  plugin_libraries += shared_module(name, sources, include_directories: plugin_include, gnu_symbol_visibility: 'hidden')
endforeach
