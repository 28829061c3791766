#define VECTOR_BYTES 32
#define CONV_UINT8_VECTORS 2
#include "dsp/x86/nn_x86.h"

#include "dsp/nn_simd/all.h"
#include "dsp/nn_simd/strips.h"

void nn_kernels_init_avx2(NnKernels *kernels)
{
    use_vector_kernels(kernels);
    kernels->conv_strips = conv_strips;
}
