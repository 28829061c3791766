/* The network's SIMD kernels, written once. Each instruction set compiles this on its primitives:
 *
 *   smaller, larger, multiply_add, round_to_ints
 *   repeat_quad     four floats, in every 128 bits
 *   pack_channels   saturates a vector for each of a quad's channels into a uint8 plane
 *   pack_pixels     the same for vectors that hold one pixel's quad in every 128 bits
 *   Dot, dot_*      sums of a quad of pixels, less DOT_CENTRE, times a quad of weights
 *   Taps, taps_*    16-bit sums for each channel; totals come TAPS_GAIN times too large, in the
 *                   order that pack_pixels takes
 *   *_VECTORS       how many vectors wide a tile of a kernel is
 *
 * Here `x` counts bytes along the row. */
#pragma once

#include <stddef.h>

#include "dsp/nn_formulas.h"

#define KERNEL_PARAMETERS const NnOperation *op, const uint8_t *const *in, uint8_t *const *out
#define MAX_VECTORS 4
#define BLOCK_BYTES (NN_BLOCK * NN_PIXEL_BYTES)

/* Calls tile(..., x, n) along the row, with n a constant and as large as fits. */
#define FOR_TILES(vectors, tile, ...)                                                              \
    do {                                                                                           \
        ptrdiff_t x = 0, end = width * NN_PIXEL_BYTES;                                             \
        for (; x + (vectors)*VECTOR_BYTES <= end; x += (vectors)*VECTOR_BYTES)                     \
            tile(__VA_ARGS__, x, vectors);                                                         \
        if (BLOCK_BYTES % ((vectors)*VECTOR_BYTES) == 0)                                           \
            break;                                                                                 \
        if (x + 2 * VECTOR_BYTES <= end) {                                                         \
            tile(__VA_ARGS__, x, 2);                                                               \
            x += 2 * VECTOR_BYTES;                                                                 \
        }                                                                                          \
        if (x < end)                                                                               \
            tile(__VA_ARGS__, x, 1);                                                               \
    } while (0)

#define FOR_QUAD(i) UNROLLED for (int i = 0; i < NN_QUAD; i++)
#define FOR_VECTORS(j) UNROLLED for (int j = 0; j < n; j++)

/* A kernel whose channel c, lane i of quad q, at x is `value`. */
#define POINTWISE_KERNEL(name, value)                                                              \
    static void name(KERNEL_PARAMETERS, int width)                                                 \
    {                                                                                              \
        const NnEpilogue e = op->epilogue;                                                         \
        for (int q = 0; q < op->n_quads; q++) {                                                    \
            for (ptrdiff_t x = 0; x < width * NN_PIXEL_BYTES; x += VECTOR_BYTES) {                 \
                Floats v[NN_QUAD][MAX_VECTORS];                                                    \
                FOR_QUAD (i) {                                                                     \
                    int c = q * NN_QUAD + i;                                                       \
                    v[i][0] = value;                                                               \
                }                                                                                  \
                finish(&e, v, false, out, q, x, 1);                                                \
            }                                                                                      \
        }                                                                                          \
    }

INLINE Floats leak(Floats v, Floats slope, float shift)
{
    return larger(v, splat(0)) + smaller(v, splat(0)) * slope + shift;
}

/* Applies the epilogue to n vectors of quad q. Results that are `bounded` fit an int32. */
INLINE void finish(const NnEpilogue *e, Floats v[NN_QUAD][MAX_VECTORS], bool bounded,
                   uint8_t *const *out, int q, ptrdiff_t x, int n)
{
    int first = q * NN_QUAD;
    FOR_QUAD (i)
        FOR_VECTORS (j)
            v[i][j] = v[i][j] * e->scale[first + i] + e->bias[first + i];
    if (e->slope) {
        FOR_QUAD (i)
            FOR_VECTORS (j)
                v[i][j] = leak(v[i][j], splat(e->slope[first + i]), e->shift);
    }
    if (e->to_uint8) {
        uint8_t *row = out[q] + x;
        FOR_VECTORS (j) {
            Ints rounded[NN_QUAD];
            FOR_QUAD (i)
                rounded[i] = round_to_ints(bounded ? v[i][j] : smaller(v[i][j], splat(255)));
            store_ints(row + j * VECTOR_BYTES, pack_channels(rounded));
        }
        return;
    }
    Floats low = splat(e->low), high = splat(e->high);
    FOR_QUAD (i) {
        uint8_t *row = out[first + i] + x;
        FOR_VECTORS (j)
            store_floats(row + j * VECTOR_BYTES, smaller(high, larger(low, v[i][j])));
    }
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
    dot_input(dots, true, in[0] + x, weights[0], n);
    for (int k = 1; k < length; k++)
        dot_input(dots, false, in[k] + x, weights[k], n);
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
        for (int k = 0; k < n_inputs; k += run)
            add_run(sums, in + k, weights + k, run < n_inputs - k ? run : n_inputs - k, x, n);

        Floats v[NN_QUAD][MAX_VECTORS];
        FOR_QUAD (i)
            FOR_VECTORS (j)
                v[i][j] = to_floats(sums[i][j]);
        finish(&op->epilogue, v, true, out, q, x, n);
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
            Floats pixels[MAX_VECTORS];
            FOR_VECTORS (j)
                pixels[j] = load_floats(in[k] + x + j * VECTOR_BYTES);
            FOR_QUAD (i)
                FOR_VECTORS (j)
                    sums[i][j] = fused ? multiply_add(pixels[j], splat(weights[i]), sums[i][j])
                                       : sums[i][j] + pixels[j] * weights[i];
        }
        finish(&op->epilogue, sums, false, out, q, x, n);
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
    Floats scale, bias;
    const float *slope;
    float shift;
    uint8_t *out;
} PlaneFilter;

INLINE void depthwise_uint8_tile(const PlaneFilter *f, ptrdiff_t x, int n)
{
    Taps sums[MAX_VECTORS];
    FOR_VECTORS (j)
        sums[j] = (Taps){0};
    for (int k = 0; k < f->n_pairs; k++) {
        const uint8_t *first = f->taps[2 * k] + x, *second = f->taps[2 * k + 1] + x;
        FOR_VECTORS (j)
            sums[j] = taps_add(sums[j], load_ints(first + j * VECTOR_BYTES),
                               load_ints(second + j * VECTOR_BYTES), f->weights[k]);
    }
    FOR_VECTORS (j) {
        Ints pixels[NN_QUAD];
        taps_total(sums[j], pixels);
        FOR_QUAD (i) {
            Floats v = to_floats(pixels[i]) * f->scale + f->bias;
            pixels[i] = round_to_ints(f->slope ? leak(v, repeat_quad(f->slope), f->shift) : v);
        }
        store_ints(f->out + x + j * VECTOR_BYTES, pack_pixels(pixels));
    }
}

static void depthwise_uint8(KERNEL_PARAMETERS, int width)
{
    const NnEpilogue *e = &op->epilogue;
    PlaneFilter f = {.weights = op->weights, .n_pairs = op->n_inputs / 2, .shift = e->shift};
    for (int q = 0; q < op->n_quads; q++, f.weights += f.n_pairs) {
        f.taps = in + q * op->n_inputs;
        f.scale = repeat_quad(e->scale + q * NN_QUAD) * (1 / TAPS_GAIN);
        f.bias = repeat_quad(e->bias + q * NN_QUAD);
        f.slope = e->slope ? e->slope + q * NN_QUAD : NULL;
        f.out = out[q];
        if (f.slope) /* each branch compiles to its own loop */
            FOR_TILES(DEPTHWISE_VECTORS, depthwise_uint8_tile, &f);
        else
            FOR_TILES(DEPTHWISE_VECTORS, depthwise_uint8_tile, &f);
    }
}

INLINE Floats sum_taps(const NnOperation *op, const uint8_t *const *in, int c, ptrdiff_t x)
{
    const float *weights = op->weights;
    Floats sum = splat(0);
    for (int k = c * op->n_inputs; k < (c + 1) * op->n_inputs; k++)
        sum += load_floats(in[k] + x) * weights[k];
    return sum;
}

INLINE Floats decode(const NnCode *code, const uint8_t *from, int lane)
{
    return (to_floats(load_ints(from) >> (8 * lane) & 0xff) - code->zero_point) * code->scale;
}

INLINE Floats decode_channel(const NnCode *codes, const uint8_t *const *in, int c, ptrdiff_t x)
{
    return decode(&codes[c], in[c] + x, codes[c].lane);
}

INLINE Floats block_value(const uint8_t *row, ptrdiff_t x)
{
    return splat(((const float *)row)[(size_t)x / BLOCK_BYTES]);
}

INLINE Floats add_gated(const NnCode *codes, const uint8_t *const *in, int lane, ptrdiff_t x)
{
    return decode(&codes[0], in[0] + x, lane) +
           decode(&codes[1], in[1] + x, lane) * block_value(in[2 + lane], x);
}

INLINE Floats exponential(Floats x)
{
    x = larger(smaller(x, splat(EXP_LIMIT)), splat(-EXP_LIMIT));
    Ints n = round_to_ints(x * EXP_LOG2_E);
    Floats r = EXP_REMAINDER(x, to_floats(n));
    return EXP_SERIES(r) * (Floats)EXP_POWER_BITS(n);
}

POINTWISE_KERNEL(depthwise_float, sum_taps(op, in, c, x))
POINTWISE_KERNEL(gated_add_uint8, add_gated(op->weights, in + c - i + 2 * q, i, x))
POINTWISE_KERNEL(dequantize, decode_channel(op->weights, in, c, x))
POINTWISE_KERNEL(identity, load_floats(in[c] + x))
POINTWISE_KERNEL(sigmoid, 1.0f / (1.0f + exponential(-load_floats(in[c] + x))))
POINTWISE_KERNEL(spread_blocks, block_value(in[c], x))
POINTWISE_KERNEL(spread_one, block_value(in[c], 0))
POINTWISE_KERNEL(add, load_floats(in[2 * c] + x) + load_floats(in[2 * c + 1] + x))
POINTWISE_KERNEL(subtract, load_floats(in[2 * c] + x) - load_floats(in[2 * c + 1] + x))
POINTWISE_KERNEL(multiply, load_floats(in[2 * c] + x) * load_floats(in[2 * c + 1] + x))

static void softmax(KERNEL_PARAMETERS, int width)
{
    const NnEpilogue e = op->epilogue;
    Floats powers[NN_MAX_CHANNELS];
    for (ptrdiff_t x = 0; x < width * NN_PIXEL_BYTES; x += VECTOR_BYTES) {
        Floats top = load_floats(in[0] + x), sum = splat(0);
        for (int c = 1; c < op->n_inputs; c++)
            top = larger(top, load_floats(in[c] + x));
        for (int c = 0; c < op->n_quads * NN_QUAD; c++) {
            powers[c] = exponential(load_floats(in[c] + x) - top);
            if (c < op->n_inputs)
                sum += powers[c];
        }
        Floats share = 1.0f / sum, v[NN_QUAD][MAX_VECTORS];
        for (int q = 0; q < op->n_quads; q++) {
            FOR_QUAD (i)
                v[i][0] = powers[q * NN_QUAD + i] * share;
            finish(&e, v, false, out, q, x, 1);
        }
    }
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
