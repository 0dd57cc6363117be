subdir('plugins')
