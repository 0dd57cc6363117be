lib_sources += files(
  'blocks.cpp',
  'bounded_order.cpp',
  'first_fit.cpp',
  'footprint.cpp',
  'interval_search.cpp',
  'lean_order.cpp',
  'lifetimes.cpp',
  'pack.cpp',
  'reuse.cpp',
  'skyline.cpp',
  'skyline_search.cpp',
  'sweep.cpp',
)
