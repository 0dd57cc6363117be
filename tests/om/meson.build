test_sources += files('args_table_test.cpp', 'file_test.cpp')
