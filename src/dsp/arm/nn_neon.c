#define CONV_UINT8_VECTORS 2
#include "dsp/arm/nn_arm.h"

#include "dsp/nn_simd/all.h"

void nn_kernels_init_neon(NnKernels *kernels)
{
    use_vector_kernels(kernels);
}
