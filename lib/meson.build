# These folders take minutes to run unless they are optimised, so even a build for debugging does that.
hot_folders = ['timing', 'schedule', 'memory']
if sanitized
  # The tests spend most of their time in these. Optimising the others would take longer than it saves.
  hot_folders += ['support', 'target', 'args', 'tensor', 'om', 'analysis', 'verify']
endif
hot_flags = []
if by_folder and cpp.get_id() == 'gcc'
  # GCC inlines less in a large unit, which would make omc 5% slower. More inlining takes longer to build, so only the
  # folders that a large compile runs through get it.
  hot_folders += ['support', 'args', 'tensor', 'om', 'graph', 'analysis', 'verify', 'description', 'lower', 'emit']
  hot_flags = ['--param=inline-unit-growth=200', '--param=max-inline-insns-single=120']
endif
hot_sources = []
other_sources = schema_sources

# One folder per job. Each may include only those before it; tests/e2e/test_sources.py checks that.
foreach folder : [
  'support', 'target', 'timing', 'args', 'superkernel', 'tensor',
  'om', 'program', 'graph', 'plugin', 'analysis', 'verify', 'explain',
  'profile', 'description', 'onnx', 'lift', 'atc',
  'lower', 'plan_cache', 'passes', 'schedule', 'memory', 'emit',
  'report', 'view', 'replay', 'driver', 'refit',
]
  lib_sources = []
  subdir(folder)
  if by_folder
    text = ''
    foreach source : lib_sources
      text += '#include "@0@"\n'.format(folder / fs.name(source))
    endforeach
    lib_sources = configure_file(input: unity, output: folder + '_unity.cpp', configuration: {'INCLUDES': text})
  endif
  if folder in hot_folders
    hot_sources += lib_sources
  else
    other_sources += lib_sources
  endif
endforeach

lib_include = include_directories('.')
settings = {
  'cpp_pch': by_folder ? [] : 'pch/standard.h',
  'include_directories': lib_include,
  'dependencies': libraries,
  'pic': not by_folder,
}
hot = static_library('omc_hot', hot_sources, schema_headers, kwargs: settings, cpp_args: hot_flags,
  override_options: get_option('optimization') == '0' ? ['optimization=1'] : [])
omc_lib = declare_dependency(
  link_with: [static_library('omc', other_sources, kwargs: settings), hot],
  include_directories: lib_include,
  link_args: sanitized ? '-no-pie' : [],
  dependencies: libraries)
