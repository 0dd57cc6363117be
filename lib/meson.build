# One folder per job. Each may include only those before it; tests/e2e/test_sources.py checks that.
lib_sources = []
foreach folder : [
  'support', 'target', 'timing', 'args', 'superkernel', 'tensor',
  'om', 'program', 'graph', 'plugin', 'analysis', 'verify', 'explain',
  'profile', 'description', 'onnx', 'lift',
  'lower', 'plan_cache', 'passes', 'schedule', 'memory', 'emit',
  'report', 'view', 'replay', 'driver',
]
  subdir(folder)
endforeach

lib_include = include_directories('.')
omc_lib = declare_dependency(
  link_with: static_library('omc', lib_sources,
    cpp_pch: 'pch/standard.h',
    include_directories: lib_include,
    dependencies: libraries),
  include_directories: lib_include,
  dependencies: libraries)
