lib_sources += files(
  'custom_op_mistakes.cpp',
  'custom_ops.cpp',
  'cut.cpp',
  'estimate.cpp',
  'inliner.cpp',
  'interface_flags.cpp',
  'kernel_library.cpp',
  'measured_costs.cpp',
  'models.cpp',
  'opaque_file.cpp',
  'overwrites.cpp',
  'untie.cpp',
)
