test_sources += files('agreement_test.cpp')
