search_sources += files(
  'anneal.cpp',
  'assign.cpp',
  'event_ids.cpp',
  'keep.cpp',
  'list_schedule.cpp',
  'modelled_time.cpp',
  'problem.cpp',
  'schedule.cpp',
  'split.cpp',
  'window.cpp',
  'window_run.cpp',
)
