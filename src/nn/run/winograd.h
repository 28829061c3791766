/* Runs a wide float convolution by Winograd's method, a tile at a time. Its taps are one 3x3, or
 * the sum of several with different dilations, as in a folded DCCL. */
#pragma once

#include "nn/program.h"

/* Dilations 1, 3 and 5 fill these with hardly any waste. */
#define WINOGRAD_TILE_WIDTH 80
#define WINOGRAD_TILE_HEIGHT 60
#define WINOGRAD_MAX_DILATION 5

typedef struct {
    const WinogradKernels *kernels;
    int n_inputs, n_outputs; /* planes */
    int depth, width;        /* the same, rounded up to blocks */
    int dilations[WINOGRAD_MAX_DILATION], n_dilations;
    int centre_tap;
    float *weights; /* [dilation][term][depth][width] */

    /* Offsets on the canvas: of the inputs, and of the planes that finishing a row touches, which
     * are only prefetched. Each list is filled up to a multiple of `depth`. */
    const ptrdiff_t *inputs, *touched;
    int n_touched;
} Winograd;

/* The input around a tile may be read NN_BLOCK / 2 pixels to either side of whole blocks. */
typedef struct {
    const uint8_t *origin; /* its first pixel, on the canvas */
    ptrdiff_t stride;
    int width, height;
    int rows_above, rows_below; /* that the picture has */

    /* Called once for each row, in any order, when winograd_read_row() can read it. */
    void (*finish_row)(void *context, int y);
    void *context;
} WinogradTile;

static inline size_t winograd_term_weights(const Winograd *winograd)
{
    return (size_t)winograd->depth * winograd->width;
}

/* Returns false if the method does not suit the step. If it does, the caller lists the planes. */
bool winograd_init(Winograd *winograd, const Step *step, const WinogradKernels *kernels);
size_t winograd_weights_size(const Winograd *winograd);
void winograd_set_weights(Winograd *winograd, const Step *step, float *zeroed_memory);

size_t winograd_workspace_size(const Winograd *winograd);
void winograd_run_tile(const Winograd *winograd, WinogradTile tile, float *workspace);
void winograd_read_row(const Winograd *winograd, const float *workspace, int y, int width,
                       uint8_t *const *planes);
