test_sources += files('soc_test.cpp')
