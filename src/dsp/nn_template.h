/* The network's SIMD kernels, written once. Each instruction set compiles this on its primitives:
 *
 *   smaller, larger, multiply_add, round_to_ints
 *   pack_channels   saturates a vector for each of a quad's channels into a uint8 plane
 *   Dot, dot_*      sums of a quad of pixels, less DOT_CENTRE, times a quad of weights
 *   widen, narrow, repeat_quad, multiply_fractions, add_saturated
 *                   the arithmetic in 16 bits
 *   TapWeights, tap_weights, add_taps
 *                   adds two pixels times their weights, to a 16-bit sum for each channel
 *   *_VECTORS       how many vectors wide a tile of a kernel is
 *
 * Here `x` counts bytes along the row. */
#pragma once

#include <stddef.h>

#include "dsp/nn_formulas.h"

#define KERNEL_PARAMETERS const NnOperation *op, const uint8_t *const *in, uint8_t *const *out
#define MAX_VECTORS 5
#define SOFTMAX_VECTORS 3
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

#define FOR_QUAD(i) UNROLLED for (int i = 0; i < NN_QUAD; i++)
#define FOR_VECTORS(j) UNROLLED for (int j = 0; j < n; j++)

#define FOR_HALVES(h) UNROLLED for (int h = 0; h < 2; h++)

/* One quad's epilogue. Any store might change the operation, for all the compiler knows, so loops
 * work from this copy. */
typedef struct {
    NnEpilogue epilogue;
    int first; /* channel */
    uint8_t *rows[NN_QUAD];
} Ending;

INLINE Ending ending_of(const NnEpilogue *e, uint8_t *const *out, int q)
{
    Ending ending = {*e, q * NN_QUAD, {0}};
    FOR_QUAD (i)
        ending.rows[i] = out[e->to_uint8 ? q : q * NN_QUAD + i];
    return ending;
}

/* Applies the epilogue to n vectors of a quad. Results that are `bounded` fit an int32. */
INLINE void finish(const Ending *ending, Floats v[NN_QUAD][MAX_VECTORS], bool bounded, ptrdiff_t x,
                   int n)
{
    const NnEpilogue *e = &ending->epilogue;
    const ptrdiff_t first = ending->first;
    FOR_QUAD (i)
        FOR_VECTORS (j)
            v[i][j] = multiply_add(v[i][j], splat(e->scale[first + i]), splat(e->bias[first + i]));
    if (e->slope) {
        FOR_QUAD (i)
            FOR_VECTORS (j)
                v[i][j] = multiply_add(smaller(v[i][j], splat(0)), splat(e->slope[first + i]),
                                       larger(v[i][j], splat(0))) +
                          e->shift;
    }
    if (e->to_uint8) {
        FOR_VECTORS (j) {
            Ints rounded[NN_QUAD];
            FOR_QUAD (i)
                rounded[i] = round_to_ints(bounded ? v[i][j] : smaller(v[i][j], splat(255)));
            store_ints(ending->rows[0] + x + j * VECTOR_BYTES, pack_channels(rounded));
        }
        return;
    }
    FOR_QUAD (i)
        FOR_VECTORS (j)
            store_floats(ending->rows[i] + x + j * VECTOR_BYTES,
                         smaller(splat(e->high), larger(splat(e->low), v[i][j])));
}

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
                    __attribute__((unused)) const uint8_t *const *from = rows[i];                  \
                    v[i][0] = value;                                                               \
                }                                                                                  \
                finish(&ending, v, false, x, 1);                                                   \
            }                                                                                      \
        }                                                                                          \
    }

typedef int8_t WeightQuads[NN_QUAD][NN_QUAD];

INLINE void dot_input(Dot dots[NN_QUAD][MAX_VECTORS], bool first, const uint8_t *from,
                      const WeightQuads weights, int n)
{
    Ints pixels[MAX_VECTORS];
    FOR_VECTORS (j)
        pixels[j] = dot_pixels(from + j * VECTOR_BYTES);
    FOR_QUAD (i) {
        Ints w = dot_weights(weights, i);
        FOR_VECTORS (j)
            dots[i][j] = first ? dot_start(pixels[j], w) : dot_add(dots[i][j], pixels[j], w);
    }
}

INLINE void add_run(Ints sums[NN_QUAD][MAX_VECTORS], const uint8_t *const *in,
                    const WeightQuads *weights, int length, ptrdiff_t x, int n)
{
    Dot dots[NN_QUAD][MAX_VECTORS];
    dot_input(dots, true, row_at(in[0], x), weights[0], n);
    for (int k = 1; k < length; k++)
        dot_input(dots, false, row_at(in[k], x), weights[k], n);
    FOR_QUAD (i)
        FOR_VECTORS (j)
            sums[i][j] += dot_total(dots[i][j]);
}

INLINE void conv_uint8_tile(KERNEL_PARAMETERS, ptrdiff_t x, int n)
{
    const WeightQuads *weights = op->weights;
    const int n_inputs = op->n_inputs, run = SUMS_IN_16_BITS ? op->run : n_inputs;
    for (int q = 0; q < op->n_quads; q++, weights += n_inputs) {
        Ints sums[NN_QUAD][MAX_VECTORS];
        FOR_QUAD (i)
            FOR_VECTORS (j)
                sums[i][j] = (Ints){0} + DOT_CENTRE * op->weight_sums[q * NN_QUAD + i];
        int k = 0;
        if (SUMS_IN_16_BITS && run == NN_LONGEST_RUN) /* unrolled, for the usual run */
            for (; k + NN_LONGEST_RUN <= n_inputs; k += NN_LONGEST_RUN)
                add_run(sums, in + k, weights + k, NN_LONGEST_RUN, x, n);
        for (; k < n_inputs; k += run)
            add_run(sums, in + k, weights + k, run < n_inputs - k ? run : n_inputs - k, x, n);

        Floats v[NN_QUAD][MAX_VECTORS];
        FOR_QUAD (i)
            FOR_VECTORS (j)
                v[i][j] = to_floats(sums[i][j]);
        const Ending ending = ending_of(&op->epilogue, out, q);
        finish(&ending, v, true, x, n);
    }
}

static void conv_uint8(KERNEL_PARAMETERS, int width)
{
    FOR_TILES(CONV_UINT8_VECTORS, conv_uint8_tile, op, in, out);
}

INLINE void conv_float_tile(KERNEL_PARAMETERS, bool fused, ptrdiff_t x, int n)
{
    const float *weights = op->weights;
    for (int q = 0; q < op->n_quads; q++) {
        Floats sums[NN_QUAD][MAX_VECTORS];
        FOR_QUAD (i)
            FOR_VECTORS (j)
                sums[i][j] = splat(0);
        for (int k = 0; k < op->n_inputs; k++, weights += NN_QUAD) {
            const uint8_t *from = row_at(in[k], x);
            Floats pixels[MAX_VECTORS];
            FOR_VECTORS (j)
                pixels[j] = load_floats(from + j * VECTOR_BYTES);
            FOR_QUAD (i)
                FOR_VECTORS (j)
                    sums[i][j] = fused ? multiply_add(pixels[j], splat(weights[i]), sums[i][j])
                                       : sums[i][j] + pixels[j] * weights[i];
        }
        const Ending ending = ending_of(&op->epilogue, out, q);
        finish(&ending, sums, false, x, n);
    }
}

static void conv_float(KERNEL_PARAMETERS, int width)
{
    FOR_TILES(CONV_FLOAT_VECTORS, conv_float_tile, op, in, out, false);
}

static void conv_float_fused(KERNEL_PARAMETERS, int width)
{
    FOR_TILES(CONV_FLOAT_VECTORS, conv_float_tile, op, in, out, true);
}

/* The depthwise filter of one plane. */
typedef struct {
    const uint8_t *const *taps;
    const int8_t (*weights)[NN_QUAD][2];
    int n_pairs;
    Shorts factor, bias;
    int shift;
    uint8_t *out;
} PlaneFilter;

INLINE void store_rescaled(const PlaneFilter *f, Wide sums, ptrdiff_t x)
{
    FOR_HALVES (h)
        sums.half[h] =
            add_saturated(multiply_fractions(sums.half[h], f->factor), f->bias) >> f->shift;
    store_ints(f->out + x, narrow(sums));
}

INLINE void depthwise_uint8_tile(const PlaneFilter *f, ptrdiff_t x, int n)
{
    Wide sums[MAX_VECTORS];
    FOR_VECTORS (j)
        sums[j] = (Wide){0};
    for (int k = 0; k < f->n_pairs; k++) {
        const uint8_t *first = row_at(f->taps[2 * k], x), *second = row_at(f->taps[2 * k + 1], x);
        TapWeights weights = tap_weights(f->weights[k]);
        FOR_VECTORS (j)
            sums[j] = add_taps(sums[j], load_ints(first + j * VECTOR_BYTES),
                               load_ints(second + j * VECTOR_BYTES), weights);
    }
    FOR_VECTORS (j)
        store_rescaled(f, sums[j], x + j * VECTOR_BYTES);
}

#define TAPS_3X3 9
#define PAIRS_3X3 5

/* Here all the taps and weights fit in registers. */
INLINE void depthwise_3x3_uint8(const PlaneFilter *f, int width)
{
    const uint8_t *taps[TAPS_3X3];
    TapWeights weights[PAIRS_3X3];
    UNROLLED for (int k = 0; k < TAPS_3X3; k++)
    {
        taps[k] = f->taps[k];
        weights[k / 2] = tap_weights(f->weights[k / 2]);
    }
    for (ptrdiff_t x = 0; x < width * NN_PIXEL_BYTES; x += VECTOR_BYTES) {
        Wide sums = {0};
        UNROLLED for (int k = 0; k < TAPS_3X3; k += 2) sums =
            add_taps(sums, load_ints(taps[k] + x), load_ints(taps[k + (k + 1 < TAPS_3X3)] + x),
                     weights[k / 2]);
        store_rescaled(f, sums, x);
    }
}

static void depthwise_uint8(KERNEL_PARAMETERS, int width)
{
    PlaneFilter f = {.weights = op->weights, .n_pairs = op->n_inputs / 2};
    for (int q = 0; q < op->n_quads; q++, f.weights += f.n_pairs) {
        f.taps = in + q * op->n_inputs;
        f.factor = repeat_quad(op->rescales[q].factor);
        f.bias = repeat_quad(op->rescales[q].bias);
        f.shift = op->rescales[q].shift;
        f.out = out[q];
        if (f.n_pairs == PAIRS_3X3 && f.taps[TAPS_3X3] == f.taps[TAPS_3X3 - 1])
            depthwise_3x3_uint8(&f, width);
        else
            FOR_TILES(DEPTHWISE_VECTORS, depthwise_uint8_tile, &f);
    }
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
        a.half[h] = add_saturated(sum, (Shorts){0} + m->bias) >> NN_MULTIPLY_ADD_SHIFT;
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

INLINE Floats sum_taps(const NnOperation *op, const uint8_t *const *in, int c, ptrdiff_t x)
{
    const float *weights = op->weights;
    Floats sum = splat(0);
    for (int k = c * op->n_inputs; k < (c + 1) * op->n_inputs; k++)
        sum = multiply_add(load_floats(in[k] + x), splat(weights[k]), sum);
    return sum;
}

INLINE Floats decode(const NnCode *code, const uint8_t *from)
{
    return (to_floats(load_ints(from) >> (8 * code->lane) & 0xff) - code->zero_point) * code->scale;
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
    UNROLLED for (int i = 1; i < EXP_TERMS; i++) series =
        multiply_add(series, x - to_floats(n), splat(exp_series[i]));
    return series * (Floats)EXP_POWER_BITS(n);
}

INLINE Floats logistic(Floats x)
{
    return 1.0f / (1.0f + exponential(smaller(-x, splat(EXP_LIMIT))));
}

POINTWISE_KERNEL(depthwise_float, 1, sum_taps(op, in, c, x))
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

static void sum_windows_uint8(KERNEL_PARAMETERS, int width)
{
    typedef uint32_t Pairs __attribute__((vector_size(VECTOR_BYTES)));
    const NnCode *codes = op->weights;
    for (int c = 0; c < op->n_quads * NN_QUAD; c += NN_QUAD, in += NN_BLOCK) {
        for (int x = 0; x < width; x++) {
            /* A window's sum fits 16 bits, so each of these holds two channels. */
            Pairs even = {0}, odd = {0};
            for (int y = 0; y < NN_BLOCK; y++) {
                UNROLLED for (int i = 0; i < BLOCK_BYTES; i += VECTOR_BYTES)
                {
                    Pairs pixels = (Pairs)load_ints(in[y] + x * BLOCK_BYTES + i);
                    even += pixels & 0xff00ff;
                    odd += pixels >> 8 & 0xff00ff;
                }
            }
            uint32_t sums[2] = {0};
            for (int i = 0; i < LANES; i++) {
                sums[0] += even[i];
                sums[1] += odd[i];
            }
            FOR_QUAD (i)
                ((float *)out[c + i])[x] =
                    DECODE_WINDOW_SUM(codes[c + i], sums[i % 2] >> (i / 2 * 16) & 0xffff);
        }
    }
}

static void sum_windows_float(KERNEL_PARAMETERS, int width)
{
    for (int c = 0; c < op->n_quads * NN_QUAD; c++, in += NN_BLOCK) {
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int i = 0; i < BLOCK_BYTES; i += VECTOR_BYTES) {
                Floats columns = splat(0);
                for (int y = 0; y < NN_BLOCK; y++)
                    columns += load_floats(in[y] + x * BLOCK_BYTES + i);
                for (int lane = 0; lane < LANES; lane++)
                    sum += columns[lane];
            }
            ((float *)out[c])[x] = sum;
        }
    }
}

static void use_vector_kernels(NnKernels *kernels)
{
    *kernels = (NnKernels){NN_KERNEL_TABLE, SUMS_IN_16_BITS};
}
