#define VECTOR_BYTES 32
#define CONV_UINT8_VECTORS 3
#define DOT_PRODUCT _mm256_dpbusd_avx_epi32
#define PAIR_PRODUCT _mm256_dpwssd_avx_epi32
#include "dsp/x86/nn_x86.h"

#include "dsp/nn_simd/all.h"
#include "dsp/nn_simd/strips.h"
#include "dsp/x86/nn_depthwise_5x5.h"

void nn_kernels_init_avx_vnni(NnKernels *kernels)
{
    use_vector_kernels(kernels);
    kernels->kernel[NN_DEPTHWISE_UINT8] = depthwise_uint8_vnni;
    kernels->conv_strips = conv_strips;
}
