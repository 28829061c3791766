/* NN_DEPTHWISE_UINT8 with VNNI. The usual kernel loads each of a 5x5's taps, mostly across cache
 * lines. This one loads four rows once, and each of their columns then serves five pixels. */
#pragma once

#include "dsp/nn_simd/depthwise.h"

#define SIDE 5
#define LANE_BYTES 16

typedef struct {
    PlaneFilter plane;
    const uint8_t *rows[SIDE]; /* at their leftmost taps */
    Ints column_weights[SIDE];
    TapWeights last_row_weights[SIDE / 2 + 1];
} SquareFilter;

/* Not so beside the picture's top and bottom, where taps share a row of padding. */
INLINE bool is_square(const uint8_t *const *taps)
{
    uintptr_t strays = (uintptr_t)taps[SIDE * SIDE] ^ (uintptr_t)taps[SIDE * SIDE - 1];
    FOR_EACH (y, SIDE)
        FOR_EACH (x, SIDE)
            strays |= (uintptr_t)taps[nn_place_in_5x5(y, x)] ^
                      ((uintptr_t)taps[nn_place_in_5x5(y, 0)] + x * NN_PIXEL_BYTES);
    return !strays;
}

/* In each 128 bits, columns[i] gets pixel i, with a channel's four rows in each 32 bits. */
INLINE void load_four_rows(const SquareFilter *f, ptrdiff_t x, size_t size, Ints columns[NN_QUAD])
{
    Ints rows[NN_QUAD];
    FOR_QUAD (y)
        rows[y] = size == VECTOR_BYTES
                      ? load_ints(f->rows[y] + x)
                      : (Ints)REPEAT_128_BITS(_mm_loadu_si128((const __m128i *)(f->rows[y] + x)));
    Wide upper = interleave(rows[0], rows[1]), lower = interleave(rows[2], rows[3]);
    FOR_HALVES (h) {
        columns[2 * h] = (Ints)MM(unpacklo_epi16)((Register)upper.half[h], (Register)lower.half[h]);
        columns[2 * h + 1] =
            (Ints)MM(unpackhi_epi16)((Register)upper.half[h], (Register)lower.half[h]);
    }
}

/* All but the first 128 bits of a, and then the first of b. */
INLINE Ints next_lanes(Ints a, Ints b)
{
#if VECTOR_BYTES == 64
    return (Ints)_mm512_alignr_epi32((Register)b, (Register)a, LANE_BYTES / sizeof(int32_t));
#else
    return (Ints)_mm256_permute2x128_si256((Register)a, (Register)b, 0x21);
#endif
}

/* `ahead` holds the columns at x, and then `size` bytes' worth of those after them. */
INLINE void filter_square(const SquareFilter *f, Ints ahead[NN_QUAD], ptrdiff_t x, size_t size)
{
    Ints columns[2 * NN_QUAD], sums[NN_QUAD] = {0};
    FOR_QUAD (i)
        columns[i] = ahead[i];
    load_four_rows(f, x + VECTOR_BYTES, size, ahead);
    FOR_QUAD (i)
        columns[NN_QUAD + i] = next_lanes(columns[i], ahead[i]);
    FOR_QUAD (i)
        FOR_EACH (k, SIDE)
            sums[i] = dot_add(sums[i], columns[i + k], f->column_weights[k]);

    Wide total;
    FOR_HALVES (h)
        total.half[h] = (Shorts)MM(packs_epi32)((Register)sums[2 * h], (Register)sums[2 * h + 1]);
    FOR_EACH (pair, SIDE / 2 + 1) {
        const uint8_t *first = f->rows[SIDE - 1] + x + 2 * pair * NN_PIXEL_BYTES;
        const uint8_t *second = first + (2 * pair + 1 < SIDE) * NN_PIXEL_BYTES;
        total = add_taps(total, load_ints(first), load_ints(second), f->last_row_weights[pair]);
    }
    store_rescaled(&f->plane, total, x);
}

static void depthwise_5x5_uint8(KERNEL_PARAMETERS, int width)
{
    for (int q = 0; q < op->n_quads; q++) {
        SquareFilter f = {.plane = plane_filter(op, in, out, q)};
        FOR_EACH (i, SIDE) {
            f.rows[i] = f.plane.taps[nn_place_in_5x5(i, 0)];
            f.column_weights[i] =
                (Ints)MM(unpacklo_epi16)((Register)tap_weights(f.plane.weights[2 * i]),
                                         (Register)tap_weights(f.plane.weights[2 * i + 1]));
        }
        FOR_EACH (pair, SIDE / 2 + 1)
            f.last_row_weights[pair] = tap_weights(f.plane.weights[2 * SIDE + pair]);

        Ints ahead[NN_QUAD];
        load_four_rows(&f, 0, VECTOR_BYTES, ahead);
        ptrdiff_t last = width * NN_PIXEL_BYTES - VECTOR_BYTES;
        for (ptrdiff_t x = 0; x < last; x += VECTOR_BYTES)
            filter_square(&f, ahead, x, VECTOR_BYTES);
        filter_square(&f, ahead, last, LANE_BYTES); /* no further than the taps reach */
    }
}

static void depthwise_uint8_vnni(KERNEL_PARAMETERS, int width)
{
    bool square = op->n_inputs == SIDE * SIDE + 1;
    for (int q = 0; q < op->n_quads && square; q++)
        square = is_square(in + q * op->n_inputs);
    (square ? depthwise_5x5_uint8 : depthwise_uint8)(op, in, out, width);
}
