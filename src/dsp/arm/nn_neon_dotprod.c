#define CONV_UINT8_VECTORS 4
#define DOT_PRODUCT vdotq_laneq_s32
#include "dsp/arm/nn_arm.h"

#include "dsp/nn_simd/all.h"

void nn_kernels_init_neon_dotprod(NnKernels *kernels)
{
    use_vector_kernels(kernels);
}
