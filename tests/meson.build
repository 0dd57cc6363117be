test_sources = files('helpers.cpp')
foreach folder : [
  'support', 'target', 'timing', 'args', 'superkernel', 'graph', 'plugin', 'om', 'analysis', 'onnx', 'frontend',
  'program', 'lower', 'lift', 'schedule', 'memory', 'emit', 'report', 'view', 'replay', 'driver',
]
  subdir(folder)
endforeach

# Optimising test code costs more build time than it saves in running.
catch_main = static_library('catch_main', 'main.cpp', override_options: ['optimization=0'], build_by_default: false)
unit_tests = executable('unit_tests', test_sources,
  cpp_pch: 'pch/catch.h',
  link_with: catch_main,
  dependencies: [omc_lib, dependency('catch2')],
  link_depends: plugin_libraries,
  override_options: ['optimization=0'],
  build_by_default: false)

if get_option('fuzz')
  executable('fuzz_parsers', 'fuzz/fuzz_parsers.cpp',
    dependencies: omc_lib,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false)
endif
