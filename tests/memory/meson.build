test_sources += files('interval_search_test.cpp')
