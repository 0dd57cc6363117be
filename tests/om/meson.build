test_sources += files()
test_sources += files('args_table_test.cpp')
