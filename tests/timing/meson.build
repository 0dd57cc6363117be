test_sources += files('timing_test.cpp')
