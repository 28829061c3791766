/* The kernel of nn_strips.h, written once, on these further primitives:
 *
 *   transpose_quads  transposes four vectors, in each 128 bits as a 4x4 matrix
 *   add_pairs        adds to each 32 bits the two products of 16 bits there
 *   repeat_pair      fills a vector with 32 bits
 *
 * Each lane holds one 4x4 patch. So a vector stands for four pieces of strips, each a vector wide.
 */
#pragma once

#include "dsp/nn_simd/conv.h"
#include "dsp/nn_strips.h"

/* Inlined into their loops, these keep more addresses than there are registers. */
#define APART static __attribute__((noinline))

#define STRIP_VECTORS 2
#define PIECES (NN_BLOCK / LANES) /* in a strip */
#define BATCH_VECTORS (STRIP_BATCH * PIECES / NN_QUAD)

typedef uint16_t Codes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t Wrapping __attribute__((vector_size(VECTOR_BYTES)));

typedef Shorts Terms[BATCH_VECTORS];               /* of a pair of input channels */
typedef Wrapping Products[NN_QUAD][BATCH_VECTORS]; /* of a quad of output channels */

INLINE uint8_t *piece_at(const StripBatch *batch, ptrdiff_t vector, int piece)
{
    return batch->strips[vector * (NN_QUAD / PIECES) + piece / PIECES] +
           piece % PIECES * VECTOR_BYTES;
}

/* Four neighbouring columns of a row of each patch. */
INLINE void load_columns(const StripBatch *batch, ptrdiff_t vector, ptrdiff_t offset,
                         Ints columns[NN_QUAD])
{
    FOR_QUAD (piece)
        columns[piece] = load_ints(piece_at(batch, vector, piece) + offset);
    transpose_quads(columns);
}

APART void split_plane(const StripBatch *batch, ptrdiff_t vector, ptrdiff_t offset, Terms *terms)
{
    Ints pixels[WINOGRAD_INPUTS][2 * NN_QUAD];
    FOR_EACH (y, WINOGRAD_INPUTS)
        FOR_HALVES (h)
            load_columns(batch, vector, offset + y * batch->stride + h * NN_QUAD * NN_PIXEL_BYTES,
                         pixels[y] + h * NN_QUAD);
    FOR_HALVES (h) {
        Shorts columns[WINOGRAD_INPUTS][WINOGRAD_INPUTS];
        FOR_EACH (y, WINOGRAD_INPUTS) {
            Shorts row[WINOGRAD_INPUTS];
            FOR_EACH (x, WINOGRAD_INPUTS)
                row[x] = (Shorts)(h ? (Codes)pixels[y][x] >> 8 : (Codes)pixels[y][x] & 0xff);
            const Shorts across[] = WINOGRAD_SPLIT(row);
            FOR_EACH (x, WINOGRAD_INPUTS)
                columns[x][y] = across[x];
        }
        FOR_EACH (x, WINOGRAD_INPUTS) {
            const Shorts down[] = WINOGRAD_SPLIT(columns[x]);
            FOR_EACH (y, WINOGRAD_INPUTS)
                terms[h * WINOGRAD_TERMS + x * WINOGRAD_INPUTS + y][vector] = down[y];
        }
    }
}

INLINE void multiply_term(const Terms *terms, const StripWeights *weights, int n_planes,
                          Products products)
{
    const int n = STRIP_VECTORS;
    for (int first = 0; first < BATCH_VECTORS; first += n) {
        Ints sums[NN_QUAD][STRIP_VECTORS] = {0};
        for (ptrdiff_t p = 0; p < n_planes; p++) {
            FOR_HALVES (h) {
                FOR_QUAD (i) {
                    Shorts w = repeat_pair(weights[p][h][i]);
                    FOR_VECTORS (j)
                        sums[i][j] = add_pairs(sums[i][j],
                                               terms[(2 * p + h) * WINOGRAD_TERMS][first + j], w);
                }
            }
        }
        FOR_QUAD (i)
            FOR_VECTORS (j)
                products[i][first + j] = (Wrapping)sums[i][j];
    }
}

typedef Floats PatchSums[WINOGRAD_OUTPUTS][NN_QUAD][MAX_VECTORS];

INLINE void merge_channel(const Products *products, ptrdiff_t vector, int channel, PatchSums sums)
{
    Wrapping rows[WINOGRAD_OUTPUTS][WINOGRAD_INPUTS];
    FOR_EACH (x, WINOGRAD_INPUTS) {
        Wrapping column[WINOGRAD_INPUTS];
        FOR_EACH (y, WINOGRAD_INPUTS)
            column[y] = products[x * WINOGRAD_INPUTS + y][channel][vector];
        column[WINOGRAD_INPUTS - 1] <<= STRIP_LAST_TERM_SHIFT;
        const Wrapping down[] = WINOGRAD_MERGE(column);
        FOR_EACH (y, WINOGRAD_OUTPUTS)
            rows[y][x] = down[y];
    }
    FOR_EACH (y, WINOGRAD_OUTPUTS) {
        rows[y][WINOGRAD_INPUTS - 1] <<= STRIP_LAST_TERM_SHIFT;
        const Wrapping across[] = WINOGRAD_MERGE(rows[y]);
        FOR_EACH (x, WINOGRAD_OUTPUTS)
            sums[y][channel][x] =
                to_floats((Ints)(across[x] * STRIP_INVERSE_OF_9) >> STRIP_SCALE_SHIFT);
    }
}

APART void merge_quad(const NnOperation *op, const StripBatch *batch, const Products *products,
                      int q, ptrdiff_t vector)
{
    PatchSums sums;
    for (int channel = 0; channel < NN_QUAD; channel++)
        merge_channel(products, vector, channel, sums);

    const ptrdiff_t *offsets = batch->offsets + op->n_inputs + q;
    ptrdiff_t to_result = offsets[op->residual_weights ? op->n_quads : 0];
    Ints codes[NN_QUAD];
    const Ending ending = {.epilogue = op->epilogue, .first = q * NN_QUAD};
    for (int y = 0; y < WINOGRAD_OUTPUTS; y++) {
        Floats v[NN_QUAD][MAX_VECTORS];
        FOR_QUAD (i)
            FOR_EACH (x, WINOGRAD_OUTPUTS)
                v[i][x] = sums[y][i][x];
        if (op->residual_weights) {
            load_columns(batch, vector, offsets[0] + y * batch->stride, codes);
            add_residual(v, (const uint8_t *)codes, op->residual_weights + q * NN_QUAD, NN_QUAD);
        }
        adjust(&ending, v, WINOGRAD_OUTPUTS);
        FOR_EACH (x, WINOGRAD_OUTPUTS)
            codes[x] = to_codes(v, x, true);
        transpose_quads(codes);
        FOR_QUAD (piece)
            store_ints(piece_at(batch, vector, piece) + to_result + y * batch->stride,
                       codes[piece]);
    }
}

APART void multiply_strips(const NnOperation *op, const Terms *terms, Products *products)
{
    const int n_planes = op->n_inputs, n_quads = op->n_quads;
    const StripWeights *weights = op->weights;
    for (int t = 0; t < WINOGRAD_TERMS; t++)
        for (int q = 0; q < n_quads; q++, weights += n_planes)
            multiply_term(terms + t, weights, n_planes, products[q * STRIP_PRODUCTS + t]);
}

static void conv_strips(const NnOperation *op, const StripBatch *batch, void *workspace)
{
    Terms *terms = workspace;
    Products *products = (Products *)(terms + WINOGRAD_TERMS * 2 * op->n_inputs);
    for (int p = 0; p < op->n_inputs; p++)
        for (int vector = 0; vector < BATCH_VECTORS; vector++)
            split_plane(batch, vector, batch->offsets[p], terms + 2 * p * WINOGRAD_TERMS);
    multiply_strips(op, terms, products);
    for (int q = 0; q < op->n_quads; q++)
        for (int vector = 0; vector < BATCH_VECTORS; vector++)
            merge_quad(op, batch, products + q * STRIP_PRODUCTS, q, vector);
}
