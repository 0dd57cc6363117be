lib_sources += files(
  'cache_coherence.cpp',
  'code_text.cpp',
  'early_start.cpp',
  'options.cpp',
  'source_scan.cpp',
)
