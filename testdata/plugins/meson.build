# Each becomes build/testdata/plugins/libNAME.so.
example_plugins = {
  'example_kernels': files('example_kernels.cpp'),
  'ge_probe': files('ge_probe.cpp'),
  'ge_row_norm': files('ge_row_norm.cpp'),
  'mixture_of_experts': files('mixture_of_experts.cpp', 'standard_ops.cpp'),
  'prefix_attention': files('prefix_attention.cpp'),
  'probe': files('probe.cpp'),
  'test_kernels': files('test_kernels.cpp'),
}
plugin_libraries = []
foreach name, sources : example_plugins
  plugin_libraries += shared_module(name, sources, include_directories: plugin_include, gnu_symbol_visibility: 'hidden',
    dependencies: dependency('threads'), override_options: name.startswith('ge_') ? ['cpp_std=c++17'] : [])
endforeach
