# One folder per job. Each may include only those before it; tests/e2e/test_sources.py checks that.
lib_sources = []
search_sources = []
foreach folder : [
  'support', 'target', 'timing', 'args', 'superkernel', 'tensor',
  'om', 'program', 'graph', 'plugin', 'analysis', 'verify', 'explain',
  'profile', 'description', 'onnx', 'lift', 'atc',
  'lower', 'plan_cache', 'passes', 'schedule', 'memory', 'emit',
  'report', 'view', 'replay', 'driver', 'refit',
]
  subdir(folder)
endforeach

lib_include = include_directories('.')
settings = {'cpp_pch': 'pch/standard.h', 'include_directories': lib_include, 'dependencies': libraries}
# The searches take minutes unless they are optimised, so even a build for debugging or for the sanitizers does that.
searches = static_library('omc_searches', search_sources, kwargs: settings,
  override_options: get_option('optimization') == '0' ? ['optimization=1'] : [])
omc_lib = declare_dependency(
  link_with: [static_library('omc', lib_sources, kwargs: settings), searches],
  include_directories: lib_include,
  dependencies: libraries)
