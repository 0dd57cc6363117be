lib_sources += files(
  'compile.cpp',
  'depfile.cpp',
  'kept_places.cpp',
  'plan.cpp',
  'replan.cpp',
)
