test_sources += files('plugins_test.cpp')
