#include "dsp/arm/motion_arm.h"

const MotionKernels motion_kernels_neon = MOTION_KERNEL_TABLE;
