/* Vectors of VECTOR_BYTES, and what the compiler does well with them on any instruction set. */
#pragma once

#include <string.h>

#include "dsp/nn_kernels.h"

#define LANES (VECTOR_BYTES / NN_PIXEL_BYTES)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t Ints __attribute__((vector_size(VECTOR_BYTES)));

INLINE Ints load_ints(const uint8_t *from)
{
    Ints v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE Floats load_floats(const uint8_t *from)
{
    Floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store_ints(uint8_t *to, Ints v)
{
    memcpy(to, &v, sizeof v);
}

INLINE void store_floats(uint8_t *to, Floats v)
{
    memcpy(to, &v, sizeof v);
}

INLINE Floats splat(float value)
{
    return value - (Floats){0};
}

INLINE Floats to_floats(Ints v)
{
    return __builtin_convertvector(v, Floats);
}
