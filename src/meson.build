src_inc = include_directories('.')

subdir('dsp')
