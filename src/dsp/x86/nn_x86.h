/* The primitives of nn_template.h on x86. The includer sets VECTOR_BYTES, and DOT_PRODUCT if the
 * instruction set has VNNI. */
#pragma once

#include <immintrin.h>

#include "dsp/nn_vector.h"

#if VECTOR_BYTES == 64
#define MM(name) _mm512_##name
#define REPEAT_128_BITS(v) _mm512_broadcast_i32x4(v)
#define REPEAT_64_BITS(v) _mm512_set1_epi64(v)
#define CONV_FLOAT_VECTORS 4
typedef __m512i Register;
#else
#define MM(name) _mm256_##name
#define REPEAT_128_BITS(v) _mm256_broadcastsi128_si256(v)
#define REPEAT_64_BITS(v) _mm256_set1_epi64x(v)
#define CONV_FLOAT_VECTORS 3
typedef __m256i Register;
#endif
#define DEPTHWISE_VECTORS 4

/* Compilers turn a chain of sums into a tree, and then run out of registers. */
#define KEEP_IN_REGISTER(v) __asm__("" : "+v"(v))

INLINE Floats smaller(Floats a, Floats b)
{
    return MM(min_ps)(a, b);
}

INLINE Floats larger(Floats a, Floats b)
{
    return MM(max_ps)(a, b);
}

INLINE Floats multiply_add(Floats a, Floats b, Floats sum)
{
    return MM(fmadd_ps)(a, b, sum);
}

INLINE Ints round_to_ints(Floats v)
{
    return (Ints)MM(cvtps_epi32)(v);
}

INLINE Floats repeat_quad(const float *quad)
{
    return (Floats)REPEAT_128_BITS(_mm_loadu_si128((const __m128i *)quad));
}

INLINE Ints pack_pixels(const Ints v[NN_QUAD])
{
    return (Ints)MM(packus_epi16)(MM(packs_epi32)((Register)v[0], (Register)v[1]),
                                  MM(packs_epi32)((Register)v[2], (Register)v[3]));
}

INLINE Ints pack_channels(const Ints v[NN_QUAD])
{
    __m128i transpose = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return (Ints)MM(shuffle_epi8)((Register)pack_pixels(v), REPEAT_128_BITS(transpose));
}

#define DOT_CENTRE 0
typedef Register Dot;

INLINE Ints dot_pixels(const uint8_t *from)
{
    return load_ints(from);
}

/* Zen broadcasts floats in the load unit, but integers in a vector pipe. */
INLINE Ints dot_weights(const int8_t quads[NN_QUAD][NN_QUAD], int channel)
{
    float bits;
    memcpy(&bits, quads[channel], sizeof bits);
    Floats v = MM(set1_ps)(bits);
    KEEP_IN_REGISTER(v);
    return (Ints)v;
}

#ifdef DOT_PRODUCT
#define SUMS_IN_16_BITS false

INLINE Dot dot_add(Dot sum, Ints pixels, Ints weights)
{
    return DOT_PRODUCT(sum, (Register)pixels, (Register)weights);
}

INLINE Dot dot_start(Ints pixels, Ints weights)
{
    return dot_add((Dot){0}, pixels, weights);
}

INLINE Ints dot_total(Dot sum)
{
    return (Ints)sum;
}
#else
#define SUMS_IN_16_BITS true

INLINE Dot dot_start(Ints pixels, Ints weights)
{
    return MM(maddubs_epi16)((Register)pixels, (Register)weights);
}

INLINE Dot dot_add(Dot sum, Ints pixels, Ints weights)
{
    sum = MM(add_epi16)(sum, dot_start(pixels, weights));
    KEEP_IN_REGISTER(sum);
    return sum;
}

INLINE Ints dot_total(Dot sum)
{
    return (Ints)MM(madd_epi16)(sum, MM(set1_epi16)(1));
}
#endif

#define TAPS_GAIN 65536.0f
typedef struct {
    Register low, high;
} Taps;

INLINE Taps taps_add(Taps sums, Ints first, Ints second, const int8_t weights[NN_QUAD][2])
{
    int64_t bits;
    memcpy(&bits, weights, sizeof bits);
    Register w = REPEAT_64_BITS(bits), a = (Register)first, b = (Register)second;
    KEEP_IN_REGISTER(a); /* or it is loaded twice */
    KEEP_IN_REGISTER(b);
    return (Taps){MM(add_epi16)(sums.low, MM(maddubs_epi16)(MM(unpacklo_epi8)(a, b), w)),
                  MM(add_epi16)(sums.high, MM(maddubs_epi16)(MM(unpackhi_epi8)(a, b), w))};
}

INLINE void taps_total(Taps sums, Ints pixels[NN_QUAD])
{
    Register zero = {0};
    pixels[0] = (Ints)MM(unpacklo_epi16)(zero, sums.low);
    pixels[1] = (Ints)MM(unpackhi_epi16)(zero, sums.low);
    pixels[2] = (Ints)MM(unpacklo_epi16)(zero, sums.high);
    pixels[3] = (Ints)MM(unpackhi_epi16)(zero, sums.high);
}
