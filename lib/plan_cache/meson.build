lib_sources += files(
  'answer_key.cpp',
  'cache_store.cpp',
  'plan_cache.cpp',
  'task_plan.cpp',
)
