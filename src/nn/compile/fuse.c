#include <string.h>

#include "nn/compile/compile.h"

#define MIN_RESIDUAL_SCALE 1e-12f /* it is divided by */
#define MAX_FOLDED_TAPS 128
#define MAX_FOLDING_WORK (1 << 29) /* multiply-adds: about twice what DRD-Net takes */

static bool same_channels(Channels a, Channels b)
{
    for (int c = 0; c < a.n && a.n == b.n; c++)
        if (a.at[c].layer != b.at[c].layer || a.at[c].index != b.at[c].index ||
            a.at[c].scale != b.at[c].scale || a.at[c].zero_point != b.at[c].zero_point)
            return false;
    return a.n == b.n;
}

static bool is_float_conv(const Layer *layer)
{
    return layer->kind == LAYER_CONV && layer->filter.groups == 1 && !layer->filter.integer;
}

static int find_tap(const Tap *taps, int n_taps, Tap tap)
{
    int i = 0;
    while (i < n_taps && (taps[i].dy != tap.dy || taps[i].dx != tap.dx))
        i++;
    return i;
}

/* Gathers the taps of the convolutions that make x. Returns how many, or 0 unless they are linear
 * and read one picture. `total` counts them for each channel. */
static int gather_taps(Channels x, Tap taps[MAX_FOLDED_TAPS], int *total)
{
    int n_taps = 0;
    for (int c = 0; c < x.n; c++) {
        const Layer *conv = x.at[c].layer;
        *total += conv->filter.n_taps;
        if (c > 0 && conv == x.at[c - 1].layer)
            continue;
        if (!is_float_conv(conv) || !layer_is_linear(conv) ||
            !same_channels(conv->operands[0], x.at[0].layer->operands[0]))
            return 0;
        for (int i = 0; i < conv->filter.n_taps; i++) {
            if (find_tap(taps, n_taps, conv->filter.taps[i]) < n_taps)
                continue;
            if (n_taps == MAX_FOLDED_TAPS)
                return 0;
            taps[n_taps++] = conv->filter.taps[i];
        }
    }
    return n_taps;
}

static void add_multiple(float *restrict sums, const float *restrict terms, float factor, int n)
{
    for (int i = 0; i < n; i++)
        sums[i] += factor * terms[i];
}

/* A 1x1 over linear convolutions of one picture is one convolution, with all their taps. */
static void fold_convs(Loader *loader, Layer *layer, int64_t *work_left)
{
    Channels middle = layer->operands[0], x = middle.at[0].layer->operands[0];
    int n_outputs = layer->output.n, total_taps = 0;
    /* Merely looking is work too, in a hostile graph. */
    if ((*work_left -= middle.n * (x.n + MAX_FOLDED_TAPS * middle.at[0].layer->filter.n_taps)) < 0)
        return;
    Tap taps[MAX_FOLDED_TAPS];
    int n_taps = gather_taps(middle, taps, &total_taps);
    if (n_taps == 0 || n_outputs * n_taps * x.n >= total_taps * x.n + n_outputs * middle.n)
        return;
    if ((*work_left -= (int64_t)total_taps * MAX(x.n, 32) * n_outputs) < 0)
        return;

    float *weights = LOADER_NEW(loader, float, (n_outputs * n_taps * x.n));
    for (int m = 0; m < middle.n; m++) {
        const Layer *conv = middle.at[m].layer;
        int index = middle.at[m].index;
        const float *mix = layer->filter.weights + m;
        for (int i = 0; i < conv->filter.n_taps; i++) {
            const float *from = conv->filter.weights + (index * conv->filter.n_taps + i) * x.n;
            int tap = find_tap(taps, n_taps, conv->filter.taps[i]);
            for (int c = 0; c < n_outputs; c++)
                add_multiple(weights + (c * n_taps + tap) * x.n, from,
                             mix[c * middle.n] * conv->scale[index], x.n);
        }
        for (int c = 0; c < n_outputs; c++)
            layer->bias[c] += layer->scale[c] * mix[c * middle.n] * conv->bias[index];
    }
    layer->operands[0] = x;
    layer->filter.weights = weights;
    layer->filter.n_taps = n_taps;
    layer->filter.taps = memcpy(LOADER_NEW(loader, Tap, n_taps), taps, n_taps * sizeof *taps);
}

/* The layer whose whole, unaltered result x is, if it is of this kind. */
static const Layer *made_by(Channels x, LayerKind kind)
{
    const Layer *layer = x.at[0].layer;
    bool found = layer->kind == kind && layer_is_plain(layer) && same_channels(x, layer->output);
    return found ? layer : NULL;
}

static bool is_simple_uint8(Channels x)
{
    return channels_fill_quads(x) && channels_share_code(x);
}

static bool is_gate(Channels x)
{
    for (int c = 0; c < x.n; c++)
        if (x.at[c].layer->low < 0 || x.at[c].layer->high > 1)
            return false;
    return true;
}

bool find_multiply_add(const Layer *layer, const Channels operands[3], NnMultiplyAdd *constants)
{
    bool gated =
        operands[2].grid == GRID_WINDOW && layer->output.grid == GRID_PIXEL && is_gate(operands[2]);
    if (!layer->is_uint8 || layer->slope || !is_simple_uint8(operands[0]) ||
        !is_simple_uint8(operands[1]) || (!gated && !is_simple_uint8(operands[2])) ||
        (!gated && operands[2].grid != layer->output.grid))
        return false;
    for (int c = 0; c < layer->output.n; c++)
        if (layer->scale[c] != layer->scale[0] || layer->bias[c] != 0)
            return false;
    for (int i = 0; i < 3; i++)
        constants->zero_points[i] = operands[i].at->zero_point;

    /* Codes come shifted left by 7, and their product then by -1. */
    int bits = 15 - 7 + NN_MULTIPLY_ADD_SHIFT;
    double product = (double)layer->scale[0] * operands[1].at->scale;
    return to_fixed((double)layer->scale[0] * operands[0].at->scale, bits, &constants->a_factor) &&
           to_fixed(gated ? product : product * operands[2].at->scale * (1 << 8), bits,
                    &constants->product_factor) &&
           to_fixed(layer->zero_point, NN_MULTIPLY_ADD_SHIFT, &constants->bias);
}

/* a + b * c, which ends attention and squeeze-and-excitation, with the operands in any order. */
static bool fuse_multiply_add(Layer *sum)
{
    for (int order = 0; order < 4; order++) {
        const Layer *product = made_by(sum->operands[order / 2], LAYER_MULTIPLY);
        if (!product)
            continue;
        Channels operands[] = {sum->operands[1 - order / 2], product->operands[order % 2],
                               product->operands[1 - order % 2]};
        const Layer *spread = made_by(operands[2], LAYER_SPREAD);
        if (spread)
            operands[2] = spread->operands[0];
        if (find_multiply_add(sum, operands, &(NnMultiplyAdd){0})) {
            sum->kind = LAYER_MULTIPLY_ADD;
            memcpy(sum->operands, operands, sizeof operands);
            return true;
        }
    }
    return false;
}

/* x + conv(y), which ends a residual block, with x weighed into the convolution's sums. */
static bool fuse_residual(Loader *loader, Layer *sum, int conv_operand)
{
    Channels y = sum->operands[conv_operand], x = sum->operands[1 - conv_operand];
    const Layer *conv = y.at[0].layer;
    if (conv->kind != LAYER_CONV || conv->filter.groups > 1 || conv->filter.residual_weights ||
        !layer_is_linear(conv) || !same_channels(y, conv->output) || !channels_fill_quads(x) ||
        !conv_is_integer(conv))
        return false;
    float *weights = LOADER_NEW(loader, float, x.n);
    for (int c = 0; c < x.n; c++) {
        if (fabsf(conv->scale[c]) < MIN_RESIDUAL_SCALE)
            return false;
        weights[c] = 1 / conv->scale[c];
    }
    for (int c = 0; c < x.n; c++) {
        sum->bias[c] += sum->scale[c] * conv->bias[c];
        sum->scale[c] *= conv->scale[c];
    }
    sum->kind = LAYER_CONV;
    sum->operands[0] = conv->operands[0];
    sum->operands[1] = x;
    sum->filter = conv->filter;
    sum->filter.residual_weights = weights;
    return true;
}

void graph_fuse(Graph *graph)
{
    int64_t work_left = MAX_FOLDING_WORK;
    for (Layer *layer = graph->first; layer; layer = layer->next) {
        const Filter *filter = &layer->filter;
        if (is_float_conv(layer) && filter->n_taps == 1)
            fold_convs(graph->loader, layer, &work_left);
        else if (layer->kind == LAYER_ADD && !fuse_multiply_add(layer) &&
                 !fuse_residual(graph->loader, layer, 0))
            fuse_residual(graph->loader, layer, 1);
    }
}
