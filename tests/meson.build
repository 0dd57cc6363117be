test_sources = [
  'analysis/chains_test.cpp',
  'analysis/compiled.cpp',
  'analysis/ordering_test.cpp',
  'analysis/timeline_test.cpp',
  'args/format_test.cpp',
  'driver/pairs_test.cpp',
  'driver/plan_test.cpp',
  'driver/random_program.cpp',
  'emit/emit_test.cpp',
  'helpers.cpp',
  'lift/part_proof_test.cpp',
  'lower/lower_test.cpp',
  'lower/property_test.cpp',
  'lower/random_graph.cpp',
  'memory/interval_search_test.cpp',
  'memory/throttle_test.cpp',
  'om/args_table_test.cpp',
  'om/file_test.cpp',
  'plan_cache/task_plan_test.cpp',
  'plugin/plugins_test.cpp',
  'replay/agreement_test.cpp',
  'schedule/stretches_test.cpp',
  'schedule/window_test.cpp',
  'superkernel/superkernel_test.cpp',
  'support/support_test.cpp',
  'target/soc_test.cpp',
  'timing/timing_test.cpp',
  'verify/branching.cpp',
  'verify/paths_test.cpp',
  'verify/verify_test.cpp',
]

if by_folder
  text = ''
  foreach source : test_sources
    text += '#include "@0@"\n'.format(source)
  endforeach
  test_sources = configure_file(input: unity, output: 'tests_unity.cpp', configuration: {'INCLUDES': text})
endif

# Optimising test code costs more build time than it saves in running.
catch_main = static_library('catch_main', 'main.cpp', override_options: ['optimization=0'], build_by_default: false)
unit_tests = executable('unit_tests', test_sources,
  cpp_pch: by_folder ? [] : 'pch/catch.h',
  link_with: catch_main,
  dependencies: [omc_lib, dependency('catch2')],
  link_depends: plugin_libraries,
  override_options: ['optimization=0'],
  build_by_default: false)

if can_fuzz
  executable('fuzz_parsers', 'fuzz/fuzz_parsers.cpp',
    dependencies: omc_lib,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false)
endif
