#include "simde.h"

#define nn_kernels_init_avx_vnni nn_kernels_init_avx_vnni_simde
#include "dsp/x86/nn_avx_vnni.c"
