check_kernels = executable('check-kernels',
  'main.c',
  'motion.c',
  'nn.c',
  dependencies: derain_internal_dep,
)
test('kernels', check_kernels, protocol: 'tap', suite: 'kernels', timeout: 120)
benchmark('kernels', check_kernels, args: '--bench')
