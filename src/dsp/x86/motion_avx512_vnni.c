#define VECTOR_BYTES 64
#define DOT_PRODUCT _mm512_dpbusd_epi32
#include "dsp/x86/motion_x86.h"

const MotionKernels motion_kernels_avx512_vnni = MOTION_KERNEL_TABLE;
