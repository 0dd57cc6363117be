test_sources += files(
  'plan_test.cpp',
  'random_program.cpp',
)
