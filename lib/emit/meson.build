lib_sources += files(
  'addresses.cpp',
  'emit.cpp',
  'kernel_ids.cpp',
  'foreign_model.cpp',
)
