/* Dense convolutions, in tiles of a quad of channels by some vectors of pixels. */
#pragma once

#include "dsp/nn_simd/epilogue.h"

typedef int8_t WeightQuads[NN_QUAD][NN_QUAD];

INLINE void dot_input(Dot dots[NN_QUAD][MAX_VECTORS], bool first, const uint8_t *from,
                      const WeightQuads weights, int n)
{
    Ints pixels[MAX_VECTORS];
    FOR_VECTORS (j)
        pixels[j] = dot_pixels(from + j * VECTOR_BYTES);
    FOR_QUAD (i) {
        DotWeights w = dot_weights(weights, i);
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

INLINE void add_residual(Floats v[NN_QUAD][MAX_VECTORS], const uint8_t *residual,
                         const float weights[NN_QUAD], int n)
{
    FOR_VECTORS (j) {
        Ints codes = load_ints(residual + j * VECTOR_BYTES);
        FOR_QUAD (i)
            v[i][j] = multiply_add(lane_to_floats(codes, i), splat(weights[i]), v[i][j]);
    }
}

/* Into the second level, since the first is too small for a pass's rows. */
INLINE void prefetch_vectors(const uint8_t *from, int n)
{
    for (int x = 0; x < n * VECTOR_BYTES; x += BLOCK_BYTES)
        __builtin_prefetch(from + x, 0, 2);
}

INLINE void conv_uint8_tile(KERNEL_PARAMETERS, ptrdiff_t x, int n)
{
    const WeightQuads *weights = op->weights;
    const int n_inputs = op->n_inputs, run = SUMS_IN_16_BITS ? op->run : n_inputs;
    for (int q = 0; q < op->n_quads; q++, weights += n_inputs) {
        for (int k = q; k < op->n_prefetches; k += op->n_quads)
            prefetch_vectors(row_at(out[op->n_quads + k], x), n);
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
        if (op->residual_weights)
            add_residual(v, in[n_inputs + q] + x, op->residual_weights + q * NN_QUAD, n);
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
