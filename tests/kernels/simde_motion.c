#include "simde.h"

#define motion_kernels_avx_vnni motion_kernels_avx_vnni_simde
#include "dsp/x86/motion_avx_vnni.c"
