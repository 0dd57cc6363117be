lib_sources += files(
  'diff.cpp',
  'diff_fields.cpp',
  'diff_schedule.cpp',
  'dump.cpp',
  'listing.cpp',
  'read_listing.cpp',
  'reports.cpp',
  'selection.cpp',
  'summary.cpp',
  'super_kernels.cpp',
  'tasks_json.cpp',
  'verdict.cpp',
)
