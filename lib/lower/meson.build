lib_sources += files(
  'arguments.cpp', 'cut_scopes.cpp', 'declared.cpp', 'fingerprint.cpp', 'interface.cpp', 'launch_builder.cpp',
  'launch_order.cpp', 'layout.cpp', 'linker.cpp', 'lower.cpp', 'member_sync.cpp', 'membership.cpp', 'mobile.cpp',
  'nodes.cpp', 'op_builder.cpp', 'precedence.cpp', 'scopes.cpp', 'sub_graph.cpp', 'super_kernel.cpp', 'weights.cpp')
