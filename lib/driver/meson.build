lib_sources += files(
  'plan.cpp',
)
