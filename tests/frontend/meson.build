test_sources += files('task_plan_test.cpp')
