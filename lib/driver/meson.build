lib_sources += files(
  'compile.cpp',
  'depfile.cpp',
  'kept_places.cpp',
  'load.cpp',
  'memory_cap.cpp',
  'plan.cpp',
  'replan.cpp',
)
