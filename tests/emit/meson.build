test_sources += files('emit_test.cpp')
