lib_sources += files(
  'blocks.cpp',
  'compiled.cpp',
  'event_ops.cpp',
  'lift.cpp',
  'patch.cpp',
  'proof.cpp',
  'side_effects.cpp',
  'understood.cpp',
)
