#include "dsp/nn_strips.h"

#include <string.h>

/* For each output channel of a quad, its weights on a plane's four channels. */
typedef int16_t Square __attribute__((vector_size(NN_QUAD * NN_QUAD * sizeof(int16_t))));

/* 24 times WINOGRAD_WEIGHTS, but for STRIP_LAST_TERM_SHIFT. */
#define WHOLE_WEIGHTS(g)                                                                           \
    {                                                                                              \
        6 * g[0], -4 * (g[0] + g[2] + g[1]), -4 * (g[0] + g[2] - g[1]),                            \
            g[0] + 4 * g[2] + 2 * g[1], g[0] + 4 * g[2] - 2 * g[1], 6 * g[2]                       \
    }

static void transform_plane(const int8_t *taps, int n_planes, StripWeights *terms, int term_step)
{
    Square columns[WINOGRAD_INPUTS][3];
    for (int y = 0; y < 3; y++) {
        Square row[3];
        for (int x = 0; x < 3; x++, taps += n_planes * NN_QUAD * NN_QUAD)
            for (int c = 0; c < NN_QUAD; c++)
                for (int lane = 0; lane < NN_QUAD; lane++)
                    row[x][(lane % 2 * NN_QUAD + c) * 2 + lane / 2] = taps[c * NN_QUAD + lane];
        const Square across[] = WHOLE_WEIGHTS(row);
        for (int x = 0; x < WINOGRAD_INPUTS; x++)
            columns[x][y] = across[x];
    }
    for (int x = 0; x < WINOGRAD_INPUTS; x++) {
        const Square down[] = WHOLE_WEIGHTS(columns[x]);
        for (int y = 0; y < WINOGRAD_INPUTS; y++)
            memcpy(terms[(x * WINOGRAD_INPUTS + y) * term_step], &down[y], sizeof down[y]);
    }
}

void strip_transform_weights(const void *weights, int n_quads, int n_planes, StripWeights *terms)
{
    const int8_t(*squares)[NN_QUAD * NN_QUAD] = weights;
    for (int q = 0; q < n_quads; q++)
        for (int p = 0; p < n_planes; p++)
            transform_plane(squares[q * 9 * n_planes + p], n_planes, terms + q * n_planes + p,
                            n_quads * n_planes);
}

size_t strip_workspace_size(const NnOperation *op)
{
    size_t n_patches = STRIP_BATCH * NN_BLOCK / WINOGRAD_OUTPUTS;
    return (2 * op->n_inputs * WINOGRAD_TERMS + NN_QUAD * op->n_quads * STRIP_PRODUCTS) *
           n_patches * sizeof(int32_t);
}
