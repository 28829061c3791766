/* Checks SIMD kernels against their plain C references, and times them. It needs only libc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A family of kernels, called once for each instruction set that this CPU runs. While it runs,
 * cpu_flags() equals `flags`; to get the references, use 0. Listed in main.c. */
void check_nn_kernels(unsigned flags);
void check_winograd_kernels(unsigned flags);
void check_strip_kernel(unsigned flags);
void check_motion_kernels(unsigned flags);

/* Seeded afresh for each family and instruction set. Both ends are included, and are far likelier
 * than the values between, to provoke overflow. */
int check_random(int low, int high);
void check_fill(void *bytes, size_t size);

#ifdef HAVE_SIMDE
#include "dsp/nn_kernels.h"
void nn_kernels_init_avx_vnni_simde(NnKernels *kernels);
#endif

/* One line of the report. */
void check_report(const char *kernel, bool passed);

/* With --bench, times call(context) and prints billions of `work` units a second. */
void check_time(const char *kernel, void (*call)(void *), void *context, double work);
