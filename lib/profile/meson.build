lib_sources += files(
  'csv.cpp',
  'profile.cpp',
)
