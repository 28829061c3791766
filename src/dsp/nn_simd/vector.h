/* Vectors of VECTOR_BYTES, and what the compiler does well with them on any instruction set. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "dsp/nn_kernels.h"

#define LANES (VECTOR_BYTES / NN_PIXEL_BYTES)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#define MAX_VECTORS 5
#define BLOCK_BYTES (NN_BLOCK * NN_PIXEL_BYTES)

/* Calls tile(..., x, n) along the row, with n a constant and as large as fits. */
#define FOR_TILES(vectors, tile, ...)                                                              \
    do {                                                                                           \
        ptrdiff_t x = 0, end = width * NN_PIXEL_BYTES;                                             \
        for (; x + (vectors)*VECTOR_BYTES <= end; x += (vectors)*VECTOR_BYTES)                     \
            tile(__VA_ARGS__, x, vectors);                                                         \
        if (BLOCK_BYTES % ((vectors)*VECTOR_BYTES) == 0)                                           \
            break;                                                                                 \
        while (x + 2 * VECTOR_BYTES <= end) {                                                      \
            tile(__VA_ARGS__, x, 2);                                                               \
            x += 2 * VECTOR_BYTES;                                                                 \
        }                                                                                          \
        if (x < end)                                                                               \
            tile(__VA_ARGS__, x, 1);                                                               \
    } while (0)

#define FOR_EACH(i, count) UNROLLED for (int i = 0; i < (count); i++)
#define FOR_QUAD(i) FOR_EACH (i, NN_QUAD)
#define FOR_VECTORS(j) FOR_EACH (j, n)

#define FOR_HALVES(h) FOR_EACH (h, 2)

typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t Shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t Ints __attribute__((vector_size(VECTOR_BYTES)));

/* A vector of bytes in 16 bits each, in the instruction set's own order, which keeps quads whole.
 */
typedef struct {
    Shorts half[2];
} Wide;

/* Hides the sum, or gcc spends a register on the offset of each vector after it. */
INLINE const uint8_t *row_at(const uint8_t *row, ptrdiff_t x)
{
    row += x;
    __asm__("" : "+r"(row));
    return row;
}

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

INLINE Floats lane_to_floats(Ints quads, int lane)
{
    return to_floats(quads >> (8 * lane) & 0xff);
}
