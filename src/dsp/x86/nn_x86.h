/* The primitives of nn_simd/all.h and strips.h on x86. The includer sets VECTOR_BYTES, and
 * DOT_PRODUCT and PAIR_PRODUCT if the instruction set has VNNI. */
#pragma once

#include <immintrin.h>

#include "dsp/nn_simd/vector.h"

#if VECTOR_BYTES == 64
#define MM(name) _mm512_##name
#define REPEAT_128_BITS(v) _mm512_broadcast_i32x4(v)
#define CONV_FLOAT_VECTORS 5
#define WINOGRAD_VECTORS 4
typedef __m512i Register;
#else
#define MM(name) _mm256_##name
#define REPEAT_128_BITS(v) _mm256_broadcastsi128_si256(v)
#define CONV_FLOAT_VECTORS 3
#define WINOGRAD_VECTORS 2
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

INLINE Floats multiply_add_below(Floats limit, Floats a, Floats b, Floats sum)
{
#if VECTOR_BYTES == 64
    return _mm512_mask_fmadd_ps(a, _mm512_cmp_ps_mask(a, limit, _CMP_LT_OQ), b, sum);
#else
    return _mm256_blendv_ps(a, multiply_add(a, b, sum), _mm256_cmp_ps(a, limit, _CMP_LT_OQ));
#endif
}

INLINE Ints round_to_ints(Floats v)
{
    return (Ints)MM(cvtps_epi32)(v);
}

INLINE void zip(Floats a, Floats b, Floats zipped[2])
{
#if VECTOR_BYTES == 64
    Ints first = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    zipped[0] = _mm512_permutex2var_ps(a, (Register)first, b);
    zipped[1] = _mm512_permutex2var_ps(a, (Register)(first + LANES / 2), b);
#else
    Floats low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    zipped[0] = _mm256_permute2f128_ps(low, high, 0x20);
    zipped[1] = _mm256_permute2f128_ps(low, high, 0x31);
#endif
}

INLINE void transpose_quads(Ints v[NN_QUAD])
{
    FOR_HALVES (round) {
        Register a = (Register)v[0], b = (Register)v[1], c = (Register)v[2], d = (Register)v[3];
        v[0] = (Ints)MM(unpacklo_epi32)(a, c);
        v[1] = (Ints)MM(unpackhi_epi32)(a, c);
        v[2] = (Ints)MM(unpacklo_epi32)(b, d);
        v[3] = (Ints)MM(unpackhi_epi32)(b, d);
    }
}

INLINE Ints pack_channels(const Ints v[NN_QUAD])
{
    __m128i transpose = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    Register bytes = MM(packus_epi16)(MM(packs_epi32)((Register)v[0], (Register)v[1]),
                                      MM(packs_epi32)((Register)v[2], (Register)v[3]));
    return (Ints)MM(shuffle_epi8)(bytes, REPEAT_128_BITS(transpose));
}

#define DOT_CENTRE 0
typedef Ints DotWeights;

INLINE Ints dot_pixels(const uint8_t *from)
{
    return load_ints(from);
}

/* Zen broadcasts floats in the load unit, but integers in a vector pipe. */
INLINE Shorts repeat_pair(const void *pair)
{
    float bits;
    memcpy(&bits, pair, sizeof bits);
    Floats v = MM(set1_ps)(bits);
    KEEP_IN_REGISTER(v);
    return (Shorts)v;
}

INLINE Ints dot_weights(const int8_t quads[NN_QUAD][NN_QUAD], int channel)
{
    return (Ints)repeat_pair(quads[channel]);
}

#ifdef DOT_PRODUCT
#define SUMS_IN_16_BITS false
typedef Ints Dot; /* gcc keeps sums twice over if they are not of the type that it adds */

INLINE Dot dot_add(Dot sum, Ints pixels, Ints weights)
{
    return (Dot)DOT_PRODUCT((Register)sum, (Register)pixels, (Register)weights);
}

INLINE Dot dot_start(Ints pixels, Ints weights)
{
    return dot_add((Dot){0}, pixels, weights);
}

INLINE Ints dot_total(Dot sum)
{
    return sum;
}

INLINE Ints add_pairs(Ints sum, Shorts a, Shorts b)
{
    return (Ints)PAIR_PRODUCT((Register)sum, (Register)a, (Register)b);
}
#else
#define SUMS_IN_16_BITS true
typedef Shorts Dot;

INLINE Dot dot_start(Ints pixels, Ints weights)
{
    return (Dot)MM(maddubs_epi16)((Register)pixels, (Register)weights);
}

INLINE Dot dot_add(Dot sum, Ints pixels, Ints weights)
{
    sum += dot_start(pixels, weights);
    KEEP_IN_REGISTER(sum);
    return sum;
}

INLINE Ints dot_total(Dot sum)
{
    return (Ints)MM(madd_epi16)((Register)sum, MM(set1_epi16)(1));
}

INLINE Ints add_pairs(Ints sum, Shorts a, Shorts b)
{
    sum = (Ints)MM(add_epi32)((Register)sum, MM(madd_epi16)((Register)a, (Register)b));
    KEEP_IN_REGISTER(sum);
    return sum;
}
#endif

INLINE Shorts repeat_quad(const void *quad)
{
    double bits;
    memcpy(&bits, quad, sizeof bits);
    __typeof__(MM(set1_pd)(bits)) v = MM(set1_pd)(bits);
    KEEP_IN_REGISTER(v);
    return (Shorts)v;
}

INLINE Shorts multiply_fractions(Shorts a, Shorts b)
{
    return (Shorts)MM(mulhrs_epi16)((Register)a, (Register)b);
}

INLINE Shorts add_saturated(Shorts a, Shorts b)
{
    return (Shorts)MM(adds_epi16)((Register)a, (Register)b);
}

INLINE Wide interleave(Ints a, Ints b)
{
    KEEP_IN_REGISTER(a); /* or it is loaded twice */
    KEEP_IN_REGISTER(b);
    return (Wide){{(Shorts)MM(unpacklo_epi8)((Register)a, (Register)b),
                   (Shorts)MM(unpackhi_epi8)((Register)a, (Register)b)}};
}

INLINE Wide widen(Ints bytes)
{
    return interleave(bytes, (Ints){0});
}

INLINE Ints narrow(Wide v)
{
    return (Ints)MM(packus_epi16)((Register)v.half[0], (Register)v.half[1]);
}

typedef Shorts TapWeights;

INLINE TapWeights tap_weights(const int8_t weights[NN_QUAD][2])
{
    return repeat_quad(weights);
}

INLINE Wide add_taps(Wide sums, Ints first, Ints second, TapWeights weights)
{
    Wide pairs = interleave(first, second);
    for (int i = 0; i < 2; i++)
        sums.half[i] += (Shorts)MM(maddubs_epi16)((Register)pairs.half[i], (Register)weights);
    return sums;
}
