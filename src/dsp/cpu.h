/* Which instruction sets the kernels may use. */
#pragma once

typedef enum {
    CPU_AVX2 = 1 << 0, /* with FMA */
    CPU_AVX_VNNI = 1 << 1,
    CPU_AVX512_VNNI = 1 << 2, /* with F, BW, DQ and VL */
    CPU_NEON = 1 << 3,
    CPU_NEON_DOTPROD = 1 << 4,
} CpuFlags;

/* What this CPU and its operating system support, capped by DERAIN_CPU. */
unsigned cpu_flags(void);

/* Narrows cpu_flags() for whatever is created afterwards, so that tests reach every kernel. */
void cpu_set_mask(unsigned flags);
