lib_sources += files(
  'compile.cpp',
  'depfile.cpp',
  'kept_places.cpp',
  'load.cpp',
  'plan.cpp',
  'replan.cpp',
)
