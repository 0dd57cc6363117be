lib_sources += files(
  'comparison.cpp',
  'compile.cpp',
  'depfile.cpp',
  'kept_plan.cpp',
  'load.cpp',
  'memory_cap.cpp',
  'plan.cpp',
  'with_atc.cpp',
)
