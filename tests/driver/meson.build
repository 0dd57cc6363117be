test_sources += files(
  'pairs_test.cpp',
  'plan_test.cpp',
  'random_program.cpp',
)
