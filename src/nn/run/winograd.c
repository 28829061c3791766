/* Decides whether the method suits a step, and transforms its weights. */
#include "nn/run/winograd.h"

#include "nn/run/rounding.h"

#define MIN_CHANNELS 32 /* with fewer, the transforms cost what the method saves */

static int dilation_of(Source tap)
{
    return MAX(ABS(tap.dy), ABS(tap.dx));
}

bool winograd_init(Winograd *winograd, const Step *step, const WinogradKernels *kernels)
{
    if (step->kind != STEP_KERNEL || step->kernel != NN_CONV_FLOAT_FUSED)
        return false;
    *winograd = (Winograd){kernels, step->n_sources / step->n_taps, .n_outputs = step->n_planes};
    winograd->depth = whole_blocks(winograd->n_inputs);
    winograd->width = whole_blocks(winograd->n_outputs);

    bool used[WINOGRAD_MAX_DILATION + 1] = {false};
    for (const Source *tap = step->sources; tap < step->sources + step->n_taps; tap++) {
        int dilation = dilation_of(*tap);
        if (dilation > WINOGRAD_MAX_DILATION ||
            (tap->dy && tap->dx && ABS(tap->dy) != ABS(tap->dx)))
            return false;
        if (dilation > 0 && !used[dilation])
            winograd->dilations[winograd->n_dilations++] = dilation;
        used[dilation] = true;
        if (dilation == 0)
            winograd->centre_tap = tap - step->sources;
    }
    return winograd->n_dilations > 0 && step->n_taps == 1 + 8 * winograd->n_dilations &&
           MIN(winograd->n_inputs, winograd->n_outputs) >= MIN_CHANNELS;
}

size_t winograd_weights_size(const Winograd *winograd)
{
    return winograd->n_dilations * WINOGRAD_TERMS * winograd_term_weights(winograd) * sizeof(float);
}

typedef float Quad __attribute__((vector_size(NN_QUAD * sizeof(float)), aligned(sizeof(float))));

static void transform_weights(Quad kernel[3][3], float *terms, size_t step)
{
    Quad columns[WINOGRAD_INPUTS][3];
    for (int y = 0; y < 3; y++) {
        const Quad across[] = WINOGRAD_WEIGHTS(kernel[y]);
        for (int x = 0; x < WINOGRAD_INPUTS; x++)
            columns[x][y] = across[x];
    }
    for (int x = 0; x < WINOGRAD_INPUTS; x++) {
        const Quad down[] = WINOGRAD_WEIGHTS(columns[x]);
        for (int y = 0; y < WINOGRAD_INPUTS; y++)
            *(Quad *)(terms + (x * WINOGRAD_INPUTS + y) * step) = down[y];
    }
}

void winograd_set_weights(Winograd *winograd, const Step *step, float *zeroed_memory)
{
    winograd->weights = zeroed_memory;
    for (int d = 0; d < winograd->n_dilations; d++) {
        int dilation = winograd->dilations[d];
        float *terms = winograd->weights + d * WINOGRAD_TERMS * winograd_term_weights(winograd);
        for (int i = 0; i < winograd->n_inputs; i++) {
            for (int q = 0; q < step->operation.n_quads; q++) {
                const Quad *weights =
                    (const Quad *)step->operation.weights + q * step->n_sources + i * step->n_taps;
                Quad kernel[3][3] = {0};
                for (int k = 0; k < step->n_taps; k++) {
                    Source tap = step->sources[k];
                    /* The first dilation takes the centre, which they all share. */
                    if (dilation_of(tap) == dilation || (dilation_of(tap) == 0 && d == 0))
                        kernel[tap.dy / dilation + 1][tap.dx / dilation + 1] = weights[k];
                }
                transform_weights(kernel, terms + i * winograd->width + q * NN_QUAD,
                                  winograd_term_weights(winograd));
            }
        }
    }
}
