#define VECTOR_BYTES 32
#define DOT_PRODUCT _mm256_dpbusd_avx_epi32
#include "dsp/x86/motion_x86.h"

const MotionKernels motion_kernels_avx_vnni = MOTION_KERNEL_TABLE;
