lib_sources += files(
  'attrs_json.cpp',
  'description.cpp',
  'elements.cpp',
  'export.cpp',
  'field_reader.cpp',
  'fields.cpp',
  'file_kind.cpp',
  'interface_flags.cpp',
  'kernel_meta.cpp',
  'launches_json.cpp',
  'load.cpp',
)
