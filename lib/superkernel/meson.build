lib_sources += files(
  'code_text.cpp',
  'early_start.cpp',
  'options.cpp',
  'source_scan.cpp',
)
