lib_sources += files(
  'budget.cpp',
  'check_args.cpp',
  'check_cache.cpp',
  'check_loader.cpp',
  'check_memory.cpp',
  'check_order.cpp',
  'check_version.cpp',
  'verify.cpp',
)
