test_sources += files('superkernel_test.cpp')
