test_sources += files('compiled.cpp', 'ordering_test.cpp', 'timeline_test.cpp', 'verify_test.cpp')
