lib_sources += files(
  'blocks.cpp',
  'compiled.cpp',
  'event_ops.cpp',
  'foreign.cpp',
  'kept_orders.cpp',
  'lift.cpp',
  'proof.cpp',
  'side_effects.cpp',
  'super_kernels.cpp',
  'understood.cpp',
)
