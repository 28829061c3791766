/* Kernels that make each pixel from that pixel alone. */
#pragma once

#include "dsp/nn_formulas.h"
#include "dsp/nn_simd/epilogue.h"

#define SOFTMAX_VECTORS 3

/* A kernel whose channel c at x is `value`, made from the channel's `arity` rows in `from`. */
#define POINTWISE_KERNEL(name, arity, value)                                                       \
    static void name(KERNEL_PARAMETERS, int width)                                                 \
    {                                                                                              \
        for (int q = 0; q < op->n_quads; q++) {                                                    \
            const Ending ending = ending_of(&op->epilogue, out, q);                                \
            const uint8_t *rows[NN_QUAD][arity];                                                   \
            memcpy(rows, in + q * NN_QUAD * (arity), sizeof rows);                                 \
            for (ptrdiff_t x = 0; x < width * NN_PIXEL_BYTES; x += VECTOR_BYTES) {                 \
                Floats v[NN_QUAD][MAX_VECTORS];                                                    \
                FOR_QUAD (i) {                                                                     \
                    __attribute__((unused)) int c = q * NN_QUAD + i;                               \
                    const uint8_t *const *from = rows[i];                                          \
                    v[i][0] = value;                                                               \
                }                                                                                  \
                finish(&ending, v, false, x, 1);                                                   \
            }                                                                                      \
        }                                                                                          \
    }

INLINE Wide load_centred(const uint8_t *from, int16_t zero_point)
{
    Wide v = widen(load_ints(from));
    FOR_HALVES (h)
        v.half[h] = (v.half[h] - zero_point) << 7;
    return v;
}

INLINE Ints add_product(const NnMultiplyAdd *m, Wide a, Wide b, Shorts factor)
{
    FOR_HALVES (h) {
        Shorts sum = add_saturated(multiply_fractions(a.half[h], (Shorts){0} + m->a_factor),
                                   multiply_fractions(b.half[h], factor));
        sum = add_saturated(sum, (Shorts){0} + m->bias);
        a.half[h] = add_saturated(sum, ROUNDING_TO_EVEN(sum)) >> NN_MULTIPLY_ADD_SHIFT;
    }
    return narrow(a);
}

static void multiply_add_uint8(KERNEL_PARAMETERS, int width)
{
    const NnMultiplyAdd m = *(const NnMultiplyAdd *)op->weights;
    for (int q = 0; q < op->n_quads; q++, in += 3) {
        for (ptrdiff_t x = 0; x < width * NN_PIXEL_BYTES; x += VECTOR_BYTES) {
            Wide a = load_centred(in[0] + x, m.zero_points[0]);
            Wide b = load_centred(in[1] + x, m.zero_points[1]);
            Wide c = load_centred(in[2] + x, m.zero_points[2]);
            FOR_HALVES (h)
                b.half[h] = multiply_fractions(b.half[h], c.half[h]);
            store_ints(out[q] + x, add_product(&m, a, b, (Shorts){0} + m.product_factor));
        }
    }
}

static void gated_add_uint8(KERNEL_PARAMETERS, int width)
{
    const NnMultiplyAdd m = *(const NnMultiplyAdd *)op->weights;
    for (int q = 0; q < op->n_quads; q++, in += 2 + NN_QUAD) {
        int32_t gates[NN_QUAD][NN_BLOCK];
        int16_t factors[NN_BLOCK][NN_QUAD];
        FOR_QUAD (i) {
            for (int block = 0; block < NN_BLOCK; block += LANES) {
                Floats gate = load_floats(in[2 + i] + block * NN_PIXEL_BYTES);
                gate = larger(smaller(gate, splat(1)), splat(0)) * (float)m.product_factor;
                store_ints((uint8_t *)&gates[i][block], round_to_ints(gate));
            }
        }
        for (int block = 0; block < NN_BLOCK; block++)
            FOR_QUAD (i)
                factors[block][i] = gates[i][block];

        const uint8_t *first = in[0], *second = in[1];
        uint8_t *row = out[q];
        for (size_t x = 0; x < (size_t)width * NN_PIXEL_BYTES; x += VECTOR_BYTES) {
            Wide a = load_centred(first + x, m.zero_points[0]);
            Wide b = load_centred(second + x, m.zero_points[1]);
            store_ints(row + x, add_product(&m, a, b, repeat_quad(factors[x / BLOCK_BYTES])));
        }
    }
}

INLINE Floats decode(const NnCode *code, const uint8_t *from)
{
    return (lane_to_floats(load_ints(from), code->lane) - code->zero_point) * code->scale;
}

INLINE Floats block_value(const uint8_t *row, ptrdiff_t x)
{
    return splat(((const float *)row)[(size_t)x / BLOCK_BYTES]);
}

/* Of x up to EXP_LIMIT. */
INLINE Floats exponential(Floats x)
{
    x = larger(x, splat(-EXP_LIMIT)) * EXP_LOG2_E;
    Ints n = round_to_ints(x);
    Floats series = splat(exp_series[0]);
    FOR_EACH (i, EXP_TERMS - 1)
        series = multiply_add(series, x - to_floats(n), splat(exp_series[i + 1]));
    return series * (Floats)EXP_POWER_BITS(n);
}

INLINE Floats logistic(Floats x)
{
    return 1.0f / (1.0f + exponential(smaller(-x, splat(EXP_LIMIT))));
}

POINTWISE_KERNEL(dequantize, 1, decode((const NnCode *)op->weights + c, from[0] + x))
POINTWISE_KERNEL(identity, 1, load_floats(from[0] + x))
POINTWISE_KERNEL(sigmoid, 1, logistic(load_floats(from[0] + x)))
POINTWISE_KERNEL(spread_blocks, 1, block_value(from[0], x))
POINTWISE_KERNEL(spread_one, 1, block_value(from[0], 0))
POINTWISE_KERNEL(add, 2, load_floats(from[0] + x) + load_floats(from[1] + x))
POINTWISE_KERNEL(subtract, 2, load_floats(from[0] + x) - load_floats(from[1] + x))
POINTWISE_KERNEL(multiply, 2, load_floats(from[0] + x) * load_floats(from[1] + x))

/* Each sum or maximum over the channels is a chain, so several pixels' chains run side by side. */
INLINE void softmax_tile(KERNEL_PARAMETERS, ptrdiff_t x, int n)
{
    Floats powers[NN_MAX_CHANNELS][SOFTMAX_VECTORS], top[SOFTMAX_VECTORS], sums[SOFTMAX_VECTORS];
    FOR_VECTORS (j) {
        top[j] = load_floats(in[0] + x + j * VECTOR_BYTES);
        sums[j] = splat(0);
    }
    for (int c = 1; c < op->n_inputs; c++)
        FOR_VECTORS (j)
            top[j] = larger(top[j], load_floats(in[c] + x + j * VECTOR_BYTES));
    for (int c = 0; c < op->n_inputs; c++)
        FOR_VECTORS (j)
            sums[j] += powers[c][j] =
                exponential(load_floats(in[c] + x + j * VECTOR_BYTES) - top[j]);
    for (int c = op->n_inputs; c < op->n_quads * NN_QUAD; c++)
        FOR_VECTORS (j)
            powers[c][j] = splat(0);
    FOR_VECTORS (j)
        sums[j] = 1.0f / sums[j];
    for (int q = 0; q < op->n_quads; q++) {
        Floats v[NN_QUAD][MAX_VECTORS];
        FOR_QUAD (i)
            FOR_VECTORS (j)
                v[i][j] = powers[q * NN_QUAD + i][j] * sums[j];
        const Ending ending = ending_of(&op->epilogue, out, q);
        finish(&ending, v, false, x, n);
    }
}

static void softmax(KERNEL_PARAMETERS, int width)
{
    FOR_TILES(SOFTMAX_VECTORS, softmax_tile, op, in, out);
}
