/* Depthwise convolutions. */
#pragma once

#include "dsp/nn_simd/epilogue.h"

/* The depthwise filter of one plane. */
typedef struct {
    const uint8_t *const *taps;
    const int8_t (*weights)[NN_QUAD][2];
    int n_pairs;
    Shorts factor, bias;
    int shift;
    uint8_t *out;
} PlaneFilter;

INLINE PlaneFilter plane_filter(KERNEL_PARAMETERS, int q)
{
    const int8_t(*weights)[NN_QUAD][2] = op->weights;
    int n_pairs = op->n_inputs / 2;
    return (PlaneFilter){
        .taps = in + q * op->n_inputs,
        .weights = weights + q * n_pairs,
        .n_pairs = n_pairs,
        .factor = repeat_quad(op->rescales[q].factor),
        .bias = repeat_quad(op->rescales[q].bias),
        .shift = op->rescales[q].shift,
        .out = out[q],
    };
}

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
    FOR_EACH (k, TAPS_3X3) {
        taps[k] = f->taps[k];
        weights[k / 2] = tap_weights(f->weights[k / 2]);
    }
    for (ptrdiff_t x = 0; x < width * NN_PIXEL_BYTES; x += VECTOR_BYTES) {
        Wide sums = {0};
        FOR_EACH (pair, PAIRS_3X3) {
            int first = 2 * pair, second = first + (first + 1 < TAPS_3X3);
            sums = add_taps(sums, load_ints(taps[first] + x), load_ints(taps[second] + x),
                            weights[pair]);
        }
        store_rescaled(f, sums, x);
    }
}

static void depthwise_uint8(KERNEL_PARAMETERS, int width)
{
    for (int q = 0; q < op->n_quads; q++) {
        const PlaneFilter f = plane_filter(op, in, out, q);
        if (f.n_pairs == PAIRS_3X3 && f.taps[TAPS_3X3] == f.taps[TAPS_3X3 - 1])
            depthwise_3x3_uint8(&f, width);
        else
            FOR_TILES(DEPTHWISE_VECTORS, depthwise_uint8_tile, &f);
    }
}

INLINE void depthwise_float_tile(KERNEL_PARAMETERS, int q, ptrdiff_t x, int n)
{
    const ptrdiff_t n_taps = op->n_inputs, first = q * NN_QUAD * n_taps;
    const float *weights = op->weights;
    Floats sums[NN_QUAD][MAX_VECTORS];
    FOR_QUAD (i)
        FOR_VECTORS (j)
            sums[i][j] = splat(0);
    for (ptrdiff_t k = first; k < first + n_taps; k++) {
        FOR_QUAD (i) {
            const uint8_t *from = row_at(in[k + i * n_taps], x);
            FOR_VECTORS (j)
                sums[i][j] = multiply_add(load_floats(from + j * VECTOR_BYTES),
                                          splat(weights[k + i * n_taps]), sums[i][j]);
        }
    }
    const Ending ending = ending_of(&op->epilogue, out, q);
    finish(&ending, sums, false, x, n);
}

static void depthwise_float(KERNEL_PARAMETERS, int width)
{
    for (int q = 0; q < op->n_quads; q++)
        FOR_TILES(CONV_FLOAT_VECTORS, depthwise_float_tile, op, in, out, q);
}
