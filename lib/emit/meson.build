lib_sources += files(
  'addresses.cpp',
  'choices.cpp',
  'emit.cpp',
  'foreign_model.cpp',
  'kernel_ids.cpp',
)
