/* NN_CONV_UINT8 with 3x3 taps, by Winograd's F(4x4, 3x3) in integers. It takes a quarter of the
 * products, at 16 bits, and gives the same bytes, so NN_CONV_UINT8 is its reference.
 *
 * It works on strips, of NN_BLOCK by WINOGRAD_OUTPUTS pixels, which may lie anywhere. */
#pragma once

#include "dsp/nn_kernels.h"

#define STRIP_BATCH 8

/* Weights are scaled by 2^6 * 9 to make them whole, and sums wrap at 32 bits. That leaves 26 bits,
 * which hold any sum over this many planes. */
#define STRIP_MAX_PLANES 28
#define STRIP_SCALE_SHIFT 6
#define STRIP_INVERSE_OF_9 0x38e38e39u
#define STRIP_LAST_TERM_SHIFT 2 /* of each side's scale, left out so that weights fit 16 bits */

struct StripBatch {
    uint8_t *strips[STRIP_BATCH]; /* the first pixel of each; they may repeat */
    ptrdiff_t stride;
    /* From a pixel to its top left tap, in each of op->n_inputs planes. Then to each quad's
     * residual, if there are any, and to each quad's result. Rows are read 2 pixels too far. */
    const ptrdiff_t *offsets;
};

/* A term's weights on a plane, for a quad of outputs: on channels 0 and 2, then on 1 and 3. */
typedef int16_t StripWeights[2][NN_QUAD][2];

/* From NN_CONV_UINT8's weights, with inputs in the order [row][column][plane], to
 * [term][quad][plane]. */
void strip_transform_weights(const void *weights, int n_quads, int n_planes, StripWeights *terms);

/* The workspace holds the terms of each pair of input channels, then the products of each quad of
 * outputs. A spare product keeps neighbouring quads in different cache sets. */
#define STRIP_PRODUCTS (WINOGRAD_TERMS + 1)
size_t strip_workspace_size(const NnOperation *op);
