lib_sources += files(
  'comparison.cpp',
  'compile.cpp',
  'depfile.cpp',
  'join_plans.cpp',
  'kept_plan.cpp',
  'load.cpp',
  'memory_cap.cpp',
  'plan.cpp',
  'plan_regions.cpp',
  'streams.cpp',
  'tradeoff.cpp',
  'with_atc.cpp',
)
