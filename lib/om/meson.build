lib_sources += files('args_table.cpp', 'args_text.cpp', 'ports.cpp', 'unknown_fields.cpp')
lib_sources += schema_sources
lib_sources += files(
  'atc_views.cpp', 'attr_dictionary.cpp', 'container.cpp', 'derived_attrs.cpp', 'mobile.cpp', 'model_attrs.cpp',
  'notes_codec.cpp', 'payloads.cpp', 'read_om.cpp', 'read_ops.cpp', 'task_codec.cpp', 'task_fields.cpp',
  'task_type.cpp', 'wire.cpp', 'write_om.cpp', 'write_ops.cpp')
