test_sources += files('lower_test.cpp', 'property_test.cpp', 'random_graph.cpp')
