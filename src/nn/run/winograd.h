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
} Winograd;

/* The input around a tile, which may be read NN_BLOCK / 2 pixels to either side of whole blocks. */
typedef struct {
    const uint8_t *const *planes; /* at the tile's first pixel */
    ptrdiff_t stride;
    int width, height;
    int rows_above, rows_below; /* that the picture has */
} WinogradTile;

/* A tile's rows are too short for the processor to see them coming. */
static inline void prefetch_row(const uint8_t *row, int width)
{
    for (int x = 0; x < width; x += NN_BLOCK)
        __builtin_prefetch(row + x * NN_PIXEL_BYTES, 0, 2);
}

/* Returns false if the method does not suit the step. */
bool winograd_init(Winograd *winograd, const Step *step, const WinogradKernels *kernels);
size_t winograd_weights_size(const Winograd *winograd);
size_t winograd_workspace_size(const Winograd *winograd);
void winograd_set_weights(Winograd *winograd, const Step *step, float *zeroed_memory);

/* Leaves the tile's sums in the workspace, for winograd_read_row() to write to planes. */
void winograd_run_tile(const Winograd *winograd, WinogradTile tile, float *workspace);
void winograd_read_row(const Winograd *winograd, const float *workspace, int y, int width,
                       uint8_t *const *planes);
