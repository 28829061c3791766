/* The primitives of nn_simd/all.h on AArch64. The includer sets DOT_PRODUCT if there is one. */
#pragma once

#include <arm_neon.h>

#define VECTOR_BYTES 16
#include "dsp/nn_simd/vector.h"

#define CONV_FLOAT_VECTORS 4
#define WINOGRAD_VECTORS 4
#define DEPTHWISE_VECTORS 4

/* NEON's own minimum and maximum treat NaN and -0 unlike the reference. */
INLINE Floats smaller(Floats a, Floats b)
{
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

INLINE Floats larger(Floats a, Floats b)
{
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

INLINE Floats multiply_add(Floats a, Floats b, Floats sum)
{
    return vfmaq_f32(sum, a, b);
}

INLINE Floats multiply_add_below(Floats limit, Floats a, Floats b, Floats sum)
{
    return vbslq_f32(vcltq_f32(a, limit), multiply_add(a, b, sum), a);
}

INLINE Ints round_to_ints(Floats v)
{
    return vcvtnq_s32_f32(v);
}

INLINE void zip(Floats a, Floats b, Floats zipped[2])
{
    zipped[0] = vzip1q_f32(a, b);
    zipped[1] = vzip2q_f32(a, b);
}

INLINE Ints pack_channels(const Ints v[NN_QUAD])
{
    uint8x16_t transpose = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    int16x8_t low = vqmovn_high_s32(vqmovn_s32(v[0]), v[1]);
    int16x8_t high = vqmovn_high_s32(vqmovn_s32(v[2]), v[3]);
    return (Ints)vqtbl1q_u8(vqmovun_high_s16(vqmovun_s16(low), high), transpose);
}

/* Both factors of a product must be signed. */
#define DOT_CENTRE 128

INLINE Ints dot_pixels(const uint8_t *from)
{
    return (Ints)veorq_u8(vld1q_u8(from), vdupq_n_u8(DOT_CENTRE));
}

#ifdef DOT_PRODUCT
#define SUMS_IN_16_BITS false
typedef int32x4_t Dot;

typedef struct {
    int8x16_t quads;
    int channel;
} DotWeights;

INLINE DotWeights dot_weights(const int8_t quads[NN_QUAD][NN_QUAD], int channel)
{
    return (DotWeights){vld1q_s8((const int8_t *)quads), channel};
}

/* The lane must be a literal. Once loops are unrolled, only one branch is left. */
INLINE Dot dot_add(Dot sum, Ints pixels, DotWeights w)
{
    int8x16_t x = (int8x16_t)pixels;
    return w.channel == 0   ? DOT_PRODUCT(sum, x, w.quads, 0)
           : w.channel == 1 ? DOT_PRODUCT(sum, x, w.quads, 1)
           : w.channel == 2 ? DOT_PRODUCT(sum, x, w.quads, 2)
                            : DOT_PRODUCT(sum, x, w.quads, 3);
}

INLINE Ints dot_total(Dot sum)
{
    return sum;
}
#else
#define SUMS_IN_16_BITS true
typedef struct {
    int16x8_t low, high;
} Dot;

typedef Ints DotWeights;

INLINE DotWeights dot_weights(const int8_t quads[NN_QUAD][NN_QUAD], int channel)
{
    return vld1q_dup_s32((const int32_t *)quads[channel]);
}

INLINE Dot dot_add(Dot sum, Ints pixels, DotWeights weights)
{
    int8x16_t x = (int8x16_t)pixels, w = (int8x16_t)weights;
    return (Dot){vmlal_s8(sum.low, vget_low_s8(x), vget_low_s8(w)), vmlal_high_s8(sum.high, x, w)};
}

INLINE Ints dot_total(Dot sum)
{
    return vpaddq_s32(vpaddlq_s16(sum.low), vpaddlq_s16(sum.high));
}
#endif

INLINE Dot dot_start(Ints pixels, DotWeights weights)
{
    return dot_add((Dot){0}, pixels, weights);
}

INLINE Shorts repeat_quad(const int16_t *quad)
{
    return vcombine_s16(vld1_s16(quad), vld1_s16(quad));
}

INLINE Shorts multiply_fractions(Shorts a, Shorts b)
{
    return vqrdmulhq_s16(a, b);
}

INLINE Shorts add_saturated(Shorts a, Shorts b)
{
    return vqaddq_s16(a, b);
}

INLINE Wide widen(Ints bytes)
{
    uint8x16_t x = (uint8x16_t)bytes;
    return (Wide){{(Shorts)vmovl_u8(vget_low_u8(x)), (Shorts)vmovl_high_u8(x)}};
}

INLINE Ints narrow(Wide v)
{
    return (Ints)vqmovun_high_s16(vqmovun_s16(v.half[0]), v.half[1]);
}

typedef struct {
    Shorts first, second;
} TapWeights;

INLINE TapWeights tap_weights(const int8_t weights[NN_QUAD][2])
{
    int16x8_t w = vmovl_s8(vld1_s8((const int8_t *)weights));
    return (TapWeights){vuzp1q_s16(w, w), vuzp2q_s16(w, w)};
}

INLINE Wide add_taps(Wide sums, Ints first, Ints second, TapWeights weights)
{
    Wide a = widen(first), b = widen(second);
    for (int i = 0; i < 2; i++)
        sums.half[i] =
            vmlaq_s16(vmlaq_s16(sums.half[i], a.half[i], weights.first), b.half[i], weights.second);
    return sums;
}
