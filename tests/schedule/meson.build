test_sources += files('window_test.cpp')
