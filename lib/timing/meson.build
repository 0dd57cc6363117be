lib_sources += files(
  'machine.cpp',
  'roofline.cpp',
  'simulate.cpp',
)
