lib_sources += files(
  'custom_ops.cpp',
  'estimate.cpp',
  'interface_flags.cpp',
  'kernel_library.cpp',
  'measured_costs.cpp',
)
