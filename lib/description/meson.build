lib_sources += files(
  'annotations.cpp',
  'attrs_json.cpp',
  'description.cpp',
  'elements.cpp',
  'export.cpp',
  'field_reader.cpp',
  'fields.cpp',
  'gears_json.cpp',
  'kernel_meta.cpp',
  'launches_json.cpp',
  'meta_refusals.cpp',
  'signature.cpp',
)
