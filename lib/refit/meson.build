lib_sources += files(
  'layout.cpp',
  'match.cpp',
  'method.cpp',
  'network.cpp',
  'pairing.cpp',
  'produce.cpp',
  'readers.cpp',
  'recipes.cpp',
  'refit.cpp',
  'split.cpp',
  'uses.cpp',
)
