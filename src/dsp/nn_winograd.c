/* The plain C reference of each Winograd kernel. */
#include "dsp/nn_winograd.h"

#include <string.h>

static void transpose(const float *const *rows, float *const *columns, int height, int width)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            columns[x][y] = rows[y][x];
}

static void split(WinogradPatch pixels, float *terms, ptrdiff_t term_step, int channels)
{
    for (int c = 0; c < channels; c++) {
        float columns[WINOGRAD_INPUTS][WINOGRAD_INPUTS];
        for (int y = 0; y < WINOGRAD_INPUTS; y++) {
            float row[WINOGRAD_INPUTS];
            for (int x = 0; x < WINOGRAD_INPUTS; x++)
                row[x] = pixels.data[y * pixels.row_step + x * pixels.column_step + c];
            const float across[] = WINOGRAD_SPLIT(row);
            for (int x = 0; x < WINOGRAD_INPUTS; x++)
                columns[x][y] = across[x];
        }
        for (int x = 0; x < WINOGRAD_INPUTS; x++) {
            const float down[] = WINOGRAD_SPLIT(columns[x]);
            for (int y = 0; y < WINOGRAD_INPUTS; y++)
                terms[(x * WINOGRAD_INPUTS + y) * term_step + c] = down[y];
        }
    }
}

static void multiply(const float *a, const float *b, float *product, int height, int depth,
                     int width, const WinogradLines lines[2])
{
    (void)lines;
    memset(product, 0, sizeof(float) * height * width);
    for (int y = 0; y < height; y++)
        for (int k = 0; k < depth; k++)
            for (int x = 0; x < width; x++)
                product[y * width + x] += a[y * depth + k] * b[k * width + x];
}

static void merge(WinogradPatch pixels, const float *terms, ptrdiff_t term_step, int channels,
                  bool add)
{
    for (int c = 0; c < channels; c++) {
        float rows[WINOGRAD_OUTPUTS][WINOGRAD_INPUTS];
        for (int x = 0; x < WINOGRAD_INPUTS; x++) {
            float column[WINOGRAD_INPUTS];
            for (int y = 0; y < WINOGRAD_INPUTS; y++)
                column[y] = terms[(x * WINOGRAD_INPUTS + y) * term_step + c];
            const float down[] = WINOGRAD_MERGE(column);
            for (int y = 0; y < WINOGRAD_OUTPUTS; y++)
                rows[y][x] = down[y];
        }
        for (int y = 0; y < WINOGRAD_OUTPUTS; y++) {
            const float across[] = WINOGRAD_MERGE(rows[y]);
            for (int x = 0; x < WINOGRAD_OUTPUTS; x++) {
                float *to = pixels.data + y * pixels.row_step + x * pixels.column_step + c;
                *to = add ? *to + across[x] : across[x];
            }
        }
    }
}

const WinogradKernels winograd_reference = {transpose, split, multiply, merge};
