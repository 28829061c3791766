#include "nn/graph.h"

#include <math.h>
#include <string.h>

Layer *graph_add_layer(Graph *graph, LayerKind kind, Grid grid, int n_channels)
{
    Loader *loader = graph->loader;
    Layer *layer = LOADER_NEW(loader, Layer, 1);
    Channel *channels = LOADER_NEW(loader, Channel, n_channels);
    *layer = (Layer){
        .kind = kind,
        .node = loader->node,
        .op_type = loader->op_type,
        .output = {grid, n_channels, channels},
        .scale = LOADER_NEW(loader, float, n_channels),
        .bias = LOADER_NEW(loader, float, n_channels),
        .low = -INFINITY,
        .high = INFINITY,
        .previous = graph->last,
    };
    for (int c = 0; c < n_channels; c++) {
        channels[c] = (Channel){layer, c, 0, 1};
        layer->scale[c] = 1;
    }
    *(graph->last ? &graph->last->next : &graph->first) = layer;
    return graph->last = layer;
}

Layer *graph_add_unary(Graph *graph, LayerKind kind, Channels operand)
{
    Layer *layer = graph_add_layer(graph, kind, operand.grid, operand.n);
    layer->operands[0] = operand;
    return layer;
}

bool layer_is_linear(const Layer *layer)
{
    return !layer->slope && !layer->is_uint8 && layer->low == -INFINITY && layer->high == INFINITY;
}

bool layer_is_plain(const Layer *layer)
{
    for (int c = 0; c < layer->output.n; c++)
        if (layer->scale[c] != 1 || layer->bias[c] != 0)
            return false;
    return layer_is_linear(layer);
}

static Layer *linear_layer(Graph *graph, Channels x, Layer *open)
{
    return open && layer_is_linear(open) ? open : graph_add_unary(graph, LAYER_IDENTITY, x);
}

Layer *graph_scale(Graph *graph, Channels x, Layer *open, const float *scale, const float *bias)
{
    Layer *layer = linear_layer(graph, x, open);
    for (int c = 0; c < x.n; c++) {
        layer->scale[c] *= scale[c];
        layer->bias[c] = layer->bias[c] * scale[c] + bias[c];
    }
    return layer;
}

Layer *graph_leak(Graph *graph, Channels x, Layer *open, const float *slope)
{
    Layer *layer = linear_layer(graph, x, open);
    layer->slope = memcpy(LOADER_NEW(graph->loader, float, x.n), slope, x.n * sizeof *slope);
    return layer;
}

Layer *graph_clamp(Graph *graph, Channels x, Layer *open, float low, float high)
{
    Layer *layer = open ? open : graph_add_unary(graph, LAYER_IDENTITY, x);
    layer->low = fminf(fmaxf(layer->low, low), high);
    layer->high = fminf(fmaxf(layer->high, low), high);
    return layer;
}

/* Kernels do not clamp what they round, so the saturation or a leak of zero must do it. */
static bool drop_clamp(Graph *graph, Layer *layer, float scale, int zero_point)
{
    if (rintf(layer->high / scale) + zero_point < UINT8_MAX)
        return false;
    if (rintf(layer->low / scale) + zero_point > 0) {
        if (layer->low != 0 || layer->slope)
            return false;
        layer->slope = LOADER_NEW(graph->loader, float, layer->output.n);
    }
    layer->low = -INFINITY;
    layer->high = INFINITY;
    return true;
}

Layer *graph_quantize(Graph *graph, Channels x, Layer *open, float scale, int zero_point)
{
    bool absorbs = open && drop_clamp(graph, open, scale, zero_point);
    Layer *layer = absorbs ? open : graph_add_unary(graph, LAYER_IDENTITY, x);
    for (int c = 0; c < x.n; c++) {
        layer->scale[c] /= scale;
        layer->bias[c] /= scale;
    }
    layer->is_uint8 = true;
    layer->zero_point = zero_point;
    return layer;
}

bool channels_are_uint8(Channels x)
{
    for (int c = 0; c < x.n; c++)
        if (!x.at[c].layer->is_uint8)
            return false;
    return true;
}

bool channels_fill_quads(Channels x)
{
    for (int c = 0; c < x.n; c++) {
        const Channel *first = &x.at[c - c % NN_QUAD];
        if (first->index % NN_QUAD != 0 || x.at[c].layer != first->layer ||
            x.at[c].index != first->index + c % NN_QUAD)
            return false;
    }
    return channels_are_uint8(x);
}

bool channels_share_code(Channels x)
{
    for (int c = 1; c < x.n; c++)
        if (x.at[c].scale != x.at[0].scale || x.at[c].zero_point != x.at[0].zero_point)
            return false;
    return true;
}

bool channels_pad_with_zero(Channels x)
{
    for (int c = 0; c < x.n; c++)
        if (x.at[c].zero_point != x.at[c].layer->zero_point)
            return false;
    return true;
}
