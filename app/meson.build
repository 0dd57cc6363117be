app_sources = files(
  'atc.cpp',
  'atc_flags.cpp',
  'cli.cpp',
  'compile.cpp',
  'compile_flags.cpp',
  'diff.cpp',
  'dump.cpp',
  'explain.cpp',
  'export.cpp',
  'load_flags.cpp',
  'main.cpp',
  'refit.cpp',
  'replay.cpp',
  'verify.cpp',
  'view.cpp',
)

if by_folder
  text = ''
  foreach source : app_sources
    text += '#include "app/@0@"\n'.format(fs.name(source))
  endforeach
  app_sources = configure_file(input: unity, output: 'app_unity.cpp', configuration: {'INCLUDES': text})
endif
