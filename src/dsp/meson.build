# Built for any CPU of the architecture.
dsp_sources = files(
  'cpu.c',
  'motion_kernels.c',
  'nn_kernels.c',
  'nn_strips.c',
  'nn_winograd.c',
  'pixel.c',
)

library_deps += dependency('orc-0.4', version: '>= 0.4.32')
orcc = [find_program('orcc', native: true), '--include', 'stdint.h', '--internal']
foreach kind, file : {'header': 'pixel_orc.h', 'implementation': 'pixel_orc.c'}
  dsp_sources += custom_target(file, input: 'pixel.orc', output: file,
    command: [orcc, '--' + kind, '-o', '@OUTPUT@', '@INPUT@'])
endforeach

# Each instruction set is a library with its own flags, entered only if cpu_flags() allows.
avx2_args = ['-mavx2', '-mfma']
avx512_args = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni']
instruction_sets = {
  'x86_64': [
    ['x86', 'avx2', avx2_args],
    ['x86', 'avx_vnni', avx2_args + '-mavxvnni'],
    ['x86', 'avx512_vnni', avx2_args + avx512_args],
  ],
  'aarch64': [
    ['arm', 'neon', []],
    ['arm', 'neon_dotprod', ['-march=armv8.2-a+dotprod']],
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
  dsp_libraries += static_library('dsp-' + set[1],
    set[0] / 'motion_@0@.c'.format(set[1]),
    set[0] / 'nn_@0@.c'.format(set[1]),
    c_args: simd_args + set[2],
    dependencies: library_deps,
    include_directories: src_inc,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach
