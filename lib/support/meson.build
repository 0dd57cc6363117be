lib_sources += files(
  'blob.cpp',
  'digest.cpp',
  'error.cpp',
  'file_kind.cpp',
  'input.cpp',
  'json.cpp',
  'json_writer.cpp',
  'log.cpp',
  'on_signal.cpp',
  'output.cpp',
  'parallel.cpp',
  'text.cpp',
)
