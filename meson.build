project('omc', 'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'optimization=2', 'warning_level=2', 'pkgconfig.relocatable=true'])

# Designated initialisers leave fields at their defaults on purpose. Contracted floating point would let the host's
# instruction set reach the output.
add_project_arguments('-Wno-missing-field-initializers', '-ffp-contract=off', language: 'cpp')

sanitized = get_option('b_sanitize') != 'none'
if sanitized
  # At a fixed address, the executable is spared half a million relocations each time that a test starts it.
  add_project_arguments('-fno-sanitize-recover=all', '-g1', '-D_GLIBCXX_ASSERTIONS', '-fno-pie', language: 'cpp')
endif

# The sources of a folder are compiled together, as one file that includes them all. They share most of their headers
# and templates, so this halves the build. Meson's own `unity` option writes absolute paths, with which ccache cannot
# serve another clone. A plain build with -Doptimization=0 compiles each source alone, which is quicker after an edit.
by_folder = sanitized or get_option('optimization') != '0'
unity = files('lib/unity.cpp.in')

cpp = meson.get_compiler('cpp')
fs = import('fs')

# One build serves the sanitized tests and the fuzzer, which needs to see what code an input reaches. The list's path is
# relative to a build folder at the top, so that ccache serves every clone.
can_fuzz = sanitized and cpp.get_id() == 'clang'
if can_fuzz
  add_project_arguments('-fsanitize-coverage=inline-8bit-counters,pc-table',
    '-fsanitize-coverage-ignorelist=../tests/fuzz/uncovered.txt', '-fsanitize-ignorelist=../tests/fuzz/uncovered.txt',
    language: 'cpp')
endif

cpp.has_header('rapidjson/reader.h', required: true)
cpp.has_header('utf8.h', required: true)
protobuf = dependency('protobuf')
libraries = [
  protobuf,
  cpp.find_library('csv', has_headers: 'csv.h'),
  cpp.find_library('re2', has_headers: 're2/re2.h'),
  dependency('dl'),
  dependency('fmt'),
  dependency('libcrypto'),
  dependency('libelf'),
  dependency('nlohmann_json'),
  dependency('spdlog'),
  dependency('threads'),
]

subdir('schemas')
subdir('lib')
subdir('app')

# A fifth off the time of a large compile. The sanitizers bring an allocator of their own.
allocator = []
if not sanitized
  allocator = declare_dependency(
    sources: ['app/allocator.cpp', 'app/out_of_memory.cpp'],
    dependencies: cpp.find_library('mimalloc'))
endif

omc = executable('omc', app_sources,
  cpp_pch: by_folder ? [] : 'lib/pch/standard.h',
  cpp_args: '-DOMC_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [allocator, omc_lib, dependency('CLI11')],
  override_options: sanitized ? ['optimization=1'] : [],  # the tests parse thousands of command lines
  install: true)

python = [import('python').find_installation(), '-B']
from_help = {'capture': true, 'depend_files': 'scripts/help_text.py', 'install': true}
custom_target('omc.1',
  output: 'omc.1',
  command: [python, files('scripts/man_page.py'), omc],
  install_dir: get_option('mandir') / 'man1',
  kwargs: from_help)
custom_target('omc.bash',
  output: 'omc.bash',
  command: [python, files('scripts/completion.py'), omc],
  install_dir: get_option('datadir') / 'bash-completion/completions',
  kwargs: from_help)

import('pkgconfig').generate(
  name: 'omc',
  description: 'The headers for omc operator plugins',
  subdirs: ['.', 'omc/ge'],
  extra_cflags: '-DOMC_PLUGIN',
  install_dir: get_option('datadir') / 'pkgconfig')

if get_option('tests')
  subdir('testdata')
  subdir('tests')
endif
