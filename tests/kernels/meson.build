emulation = []
if host_machine.cpu_family() == 'x86_64' and cc.has_header('simde/x86/avx512/dpbusd.h')
  emulation = declare_dependency(
    compile_args: '-DHAVE_SIMDE',
    link_with: static_library('simde-kernels', 'simde_motion.c', 'simde_nn.c',
      c_args: simd_args + avx2_args + '-Wno-psabi', include_directories: src_inc),
  )
endif

check_kernels = executable('check-kernels',
  'main.c',
  'motion.c',
  'nn.c',
  'nn_strips.c',
  'nn_winograd.c',
  dependencies: [derain_internal_dep, emulation],
)
test('kernels', check_kernels, protocol: 'tap', suite: 'kernels', timeout: 120)
benchmark('kernels', check_kernels, args: '--bench')
