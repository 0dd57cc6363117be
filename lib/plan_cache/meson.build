lib_sources += files(
  'cache_store.cpp',
  'plan_cache.cpp',
  'task_plan.cpp',
)
