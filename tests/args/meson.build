test_sources += files('format_test.cpp')
