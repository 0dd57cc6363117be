# Each becomes build/testdata/plugins/libNAME.so.
example_plugins = {
  'prefix_attention': files('prefix_attention.cpp'),
  'probe': files('probe.cpp'),
}
foreach name, sources : example_plugins
  shared_module(name, sources, include_directories: plugin_include, gnu_symbol_visibility: 'hidden')
endforeach
