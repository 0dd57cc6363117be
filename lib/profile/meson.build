lib_sources += files(
  'apply.cpp',
  'csv.cpp',
  'profile.cpp',
)
