lib_sources += files(
  'actors.cpp',
  'bounds.cpp',
  'cache_tasks.cpp',
  'costs.cpp',
  'dataflow.cpp',
  'members.cpp',
  'names.cpp',
  'ordering.cpp',
  'tasks.cpp',
  'timeline.cpp',
  'trace_layout.cpp',
  'trace_work.cpp',
)
