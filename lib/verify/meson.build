lib_sources += files(
  'binaries.cpp',
  'budget.cpp',
  'check_args.cpp',
  'check_cache.cpp',
  'check_cores.cpp',
  'check_fills.cpp',
  'check_loader.cpp',
  'check_memory.cpp',
  'check_order.cpp',
  'check_version.cpp',
  'verify.cpp',
)
