/* The AVX-VNNI kernels with their one new instruction emulated, as neither qemu nor AMD's CPUs
 * before Zen 5 run it. */
#include <immintrin.h>
#include <simde/x86/avx512/dpbusd.h>

#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define nn_kernels_init_avx_vnni nn_kernels_init_avx_vnni_simde
#include "dsp/x86/nn_avx_vnni.c"
