lib_sources += files(
  'cache.cpp',
  'flags.cpp',
  'piece_onnx.cpp',
  'pieces.cpp',
  'process.cpp',
  'runner.cpp',
  'scratch.cpp',
  'with_pieces.cpp',
)
