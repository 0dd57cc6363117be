lib_sources += files()
lib_sources += files('args_table.cpp', 'args_text.cpp', 'ports.cpp')
