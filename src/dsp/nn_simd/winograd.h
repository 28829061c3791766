/* The SIMD Winograd kernels, written once. A vector holds neighbouring channels. */
#pragma once

#include "dsp/nn_simd/vector.h"

INLINE Floats load_channels(const float *from)
{
    return load_floats((const uint8_t *)from);
}

INLINE void store_channels(float *to, Floats v)
{
    store_floats((uint8_t *)to, v);
}

static void winograd_transpose(const float *const *rows, float *const *columns, int height,
                               int width)
{
    for (int x = 0; x < width; x += LANES) {
        for (int y = 0; y < height; y += LANES) {
            Floats v[LANES], zipped[LANES];
            FOR_EACH (i, LANES)
                v[i] = load_channels(rows[y + i] + x);
            FOR_EACH (round, __builtin_ctz(LANES)) {
                FOR_EACH (i, LANES / 2)
                    zip(v[i], v[i + LANES / 2], &zipped[2 * i]);
                FOR_EACH (i, LANES)
                    v[i] = zipped[i];
            }
            FOR_EACH (i, LANES)
                store_channels(columns[x + i] + y, v[i]);
        }
    }
}

static void winograd_split(WinogradPatch pixels, float *terms, ptrdiff_t term_step, int channels)
{
    for (int c = 0; c < channels; c += LANES) {
        Floats columns[WINOGRAD_INPUTS][WINOGRAD_INPUTS];
        FOR_EACH (y, WINOGRAD_INPUTS) {
            Floats row[WINOGRAD_INPUTS];
            FOR_EACH (x, WINOGRAD_INPUTS)
                row[x] =
                    load_channels(pixels.data + y * pixels.row_step + x * pixels.column_step + c);
            const Floats across[] = WINOGRAD_SPLIT(row);
            FOR_EACH (x, WINOGRAD_INPUTS)
                columns[x][y] = across[x];
        }
        FOR_EACH (x, WINOGRAD_INPUTS) {
            const Floats down[] = WINOGRAD_SPLIT(columns[x]);
            FOR_EACH (y, WINOGRAD_INPUTS)
                store_channels(terms + (x * WINOGRAD_INPUTS + y) * term_step + c, down[y]);
        }
    }
}

INLINE void winograd_multiply_tile(const float *a, const float *b, float *product, int height,
                                   ptrdiff_t depth, ptrdiff_t width, const WinogradLines lines[2],
                                   ptrdiff_t x, int n)
{
    Floats sums[WINOGRAD_ROWS][MAX_VECTORS];
    FOR_EACH (i, height)
        FOR_VECTORS (j)
            sums[i][j] = splat(0);
    const uint8_t *row = (const uint8_t *)b + x;
    for (ptrdiff_t k = 0; k < depth; k++, row += width * sizeof(float)) {
        FOR_HALVES (h)
            __builtin_prefetch((const uint8_t *)lines[h].start + lines[h].offsets[k], 0, 2);
        Floats factors[MAX_VECTORS];
        FOR_VECTORS (j)
            factors[j] = load_floats(row + j * VECTOR_BYTES);
        FOR_EACH (i, height)
            FOR_VECTORS (j)
                sums[i][j] = multiply_add(splat(a[i * depth + k]), factors[j], sums[i][j]);
    }
    FOR_EACH (i, height)
        FOR_VECTORS (j)
            store_floats((uint8_t *)(product + i * width) + x + j * VECTOR_BYTES, sums[i][j]);
}

static void winograd_multiply(const float *a, const float *b, float *product, int height, int depth,
                              int width, const WinogradLines lines[2])
{
    if (height == WINOGRAD_ROWS)
        FOR_TILES(WINOGRAD_VECTORS, winograd_multiply_tile, a, b, product, WINOGRAD_ROWS, depth,
                  width, lines);
    else
        FOR_TILES(WINOGRAD_VECTORS, winograd_multiply_tile, a, b, product, WINOGRAD_ROWS - 1, depth,
                  width, lines);
}

static void winograd_merge(WinogradPatch pixels, const float *terms, ptrdiff_t term_step,
                           int channels, bool add)
{
    for (int c = 0; c < channels; c += LANES) {
        Floats rows[WINOGRAD_OUTPUTS][WINOGRAD_INPUTS];
        FOR_EACH (x, WINOGRAD_INPUTS) {
            Floats column[WINOGRAD_INPUTS];
            FOR_EACH (y, WINOGRAD_INPUTS)
                column[y] = load_channels(terms + (x * WINOGRAD_INPUTS + y) * term_step + c);
            const Floats down[] = WINOGRAD_MERGE(column);
            FOR_EACH (y, WINOGRAD_OUTPUTS)
                rows[y][x] = down[y];
        }
        FOR_EACH (y, WINOGRAD_OUTPUTS) {
            const Floats across[] = WINOGRAD_MERGE(rows[y]);
            FOR_EACH (x, WINOGRAD_OUTPUTS) {
                float *to = pixels.data + y * pixels.row_step + x * pixels.column_step + c;
                store_channels(to, add ? load_channels(to) + across[x] : across[x]);
            }
        }
    }
}

static const WinogradKernels winograd_kernels = {
    winograd_transpose,
    winograd_split,
    winograd_multiply,
    winograd_merge,
};
