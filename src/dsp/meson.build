# Built for any CPU of the architecture.
dsp_sources = files('cpu.c', 'pixel.c')
dsp_sources += files('nn_kernels.c', 'nn_winograd.c')
dsp_sources += files('motion_kernels.c')

library_deps += dependency('orc-0.4', version: '>= 0.4.32')
orcc = [find_program('orcc', native: true), '--include', 'stdint.h', '--internal']
foreach kind, file : {'header': 'pixel_orc.h', 'implementation': 'pixel_orc.c'}
  dsp_sources += custom_target(file, input: 'pixel.orc', output: file,
    command: [orcc, '--' + kind, '-o', '@OUTPUT@', '@INPUT@'])
endforeach

# Each instruction set is a library with its own flags, entered only if cpu_flags() allows.
avx2_sources = []
avx2_sources += files('x86/nn_avx2.c')
avx2_sources += files('x86/motion_avx2.c')

avx_vnni_sources = []
avx_vnni_sources += files('x86/nn_avx_vnni.c')

avx512_vnni_sources = []
avx512_vnni_sources += files('x86/nn_avx512_vnni.c')

neon_sources = []
neon_sources += files('arm/nn_neon.c')
neon_sources += files('arm/motion_neon.c')

neon_dotprod_sources = []
neon_dotprod_sources += files('arm/nn_neon_dotprod.c')

avx2_args = ['-mavx2', '-mfma']
avx512_args = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni']
instruction_sets = {
  'x86_64': [
    ['avx2', avx2_sources, avx2_args],
    ['avx-vnni', avx_vnni_sources, avx2_args + '-mavxvnni'],
    ['avx512-vnni', avx512_vnni_sources, avx2_args + avx512_args],
  ],
  'aarch64': [
    ['neon', neon_sources, []],
    ['neon-dotprod', neon_dotprod_sources, ['-march=armv8.2-a+dotprod']],
  ],
}

# Checking every address in unrolled loops takes minutes to compile. AddressSanitizer still does.
simd_args = library_args
if get_option('b_sanitize').contains('undefined')
  simd_args += '-fno-sanitize=alignment,bounds,null,object-size,pointer-overflow'
endif
if get_option('fuzzers')
  simd_args += '-fno-sanitize=fuzzer-no-link'
endif

dsp_libraries = []
foreach set : instruction_sets.get(host_machine.cpu_family(), [])
  if set[1].length() > 0
    dsp_libraries += static_library('dsp-' + set[0], set[1],
      c_args: simd_args + set[2],
      dependencies: library_deps,
      include_directories: src_inc,
      gnu_symbol_visibility: 'hidden',
      pic: true,
    )
  endif
endforeach
