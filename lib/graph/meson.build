lib_sources += files('tensor_type.cpp')
