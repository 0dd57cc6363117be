lib_sources += files(
  'compile.cpp',
  'depfile.cpp',
  'plan.cpp',
)
