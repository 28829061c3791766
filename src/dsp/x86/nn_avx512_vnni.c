#define VECTOR_BYTES 64
#define CONV_UINT8_VECTORS 5
#define DOT_PRODUCT _mm512_dpbusd_epi32
#include "dsp/x86/nn_x86.h"

#include "dsp/nn_simd/all.h"

void nn_kernels_init_avx512_vnni(NnKernels *kernels)
{
    use_vector_kernels(kernels);
}
