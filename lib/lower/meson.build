lib_sources += files(
  'arguments.cpp', 'declared.cpp', 'interface.cpp', 'launch_builder.cpp', 'launch_order.cpp', 'layout.cpp',
  'linker.cpp', 'lower.cpp', 'mobile.cpp', 'nodes.cpp', 'op_builder.cpp', 'precedence.cpp', 'weights.cpp')
