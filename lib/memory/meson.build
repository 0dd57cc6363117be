lib_sources += files('interval_search.cpp', 'skyline.cpp', 'skyline_search.cpp')
