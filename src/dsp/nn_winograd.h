/* Kernels for Winograd's F(4x4, 3x3), which makes 4x4 pixels of a 3x3 float convolution with 36
 * products in place of 144. Here a pixel's channels lie side by side, in multiples of NN_BLOCK.
 * Steps count floats. Results may round differently on each instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define WINOGRAD_INPUTS 6 /* on a side */
#define WINOGRAD_OUTPUTS 4
#define WINOGRAD_TERMS (WINOGRAD_INPUTS * WINOGRAD_INPUTS)
#define WINOGRAD_ROWS 6 /* a multiplication takes this many, or one fewer */

/* A square of pixels. */
typedef struct {
    float *data;
    ptrdiff_t row_step, column_step;
} WinogradPatch;

/* As many cache lines as a multiplication is deep. */
typedef struct {
    const void *start;
    const ptrdiff_t *offsets; /* in bytes */
} WinogradLines;

typedef struct {
    /* Transposes a matrix whose sides are multiples of NN_BLOCK. */
    void (*transpose)(const float *const *rows, float *const *columns, int height, int width);
    /* Turns 6x6 pixels into their terms. */
    void (*split)(WinogradPatch pixels, float *terms, ptrdiff_t term_step, int channels);
    /* product[height][width] = a[height][depth] * b[depth][width]. Meanwhile it prefetches two
     * sets of lines, so that memory works while the processor does. */
    void (*multiply)(const float *a, const float *b, float *product, int height, int depth,
                     int width, const WinogradLines lines[2]);
    /* Turns terms into 4x4 pixels, which replace those there or add to them. */
    void (*merge)(WinogradPatch pixels, const float *terms, ptrdiff_t term_step, int channels,
                  bool add);
} WinogradKernels;

/* The transforms along one side, of floats or vectors, at the points 0, 1, -1, 2, -2 and infinity.
 */
#define WINOGRAD_SPLIT(d)                                                                          \
    {                                                                                              \
        4 * (d[0] - d[2]) + (d[4] - d[2]), (d[4] - 4 * d[2]) + (d[3] - 4 * d[1]),                  \
            (d[4] - 4 * d[2]) - (d[3] - 4 * d[1]), (d[4] - d[2]) + 2 * (d[3] - d[1]),              \
            (d[4] - d[2]) - 2 * (d[3] - d[1]), 4 * (d[1] - d[3]) + (d[5] - d[3])                   \
    }
#define WINOGRAD_MERGE(m)                                                                          \
    {                                                                                              \
        m[0] + (m[1] + m[2]) + (m[3] + m[4]), (m[1] - m[2]) + 2 * (m[3] - m[4]),                   \
            (m[1] + m[2]) + 4 * (m[3] + m[4]), (m[1] - m[2]) + 8 * (m[3] - m[4]) + m[5]            \
    }
#define WINOGRAD_WEIGHTS(g)                                                                        \
    {                                                                                              \
        g[0] * 0.25f, (g[0] + g[2] + g[1]) * (-1.0f / 6), (g[0] + g[2] - g[1]) * (-1.0f / 6),      \
            (g[0] + 4 * g[2] + 2 * g[1]) * (1.0f / 24),                                            \
            (g[0] + 4 * g[2] - 2 * g[1]) * (1.0f / 24), g[2]                                       \
    }

extern const WinogradKernels winograd_reference;
