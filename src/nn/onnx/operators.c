/* The operators of our subset. */
#include <math.h>
#include <string.h>

#include "nn/onnx/reader.h"

static const float *repeat(Reader *reader, float value, int n)
{
    float *values = LOADER_NEW(reader->loader, float, n);
    for (int i = 0; i < n; i++)
        values[i] = value;
    return values;
}

static void require_channel_axis(Reader *reader, double axis)
{
    if (axis != 1 && axis != -3)
        REFUSE(reader, "axis %g is unsupported: only 1, the channels", axis);
}

static Value scale(Reader *reader, Value x, const float *factor, const float *bias)
{
    return value_of_layer(graph_scale(reader->graph, x.channels, x.open, factor, bias));
}

static Value clamp(Reader *reader, Value x, float low, float high)
{
    return value_of_layer(graph_clamp(reader->graph, x.channels, x.open, low, high));
}

static Value read_batch_norm(Reader *reader)
{
    Value x = node_picture(reader, 0);
    if (node_integer(reader, "training_mode", 0))
        REFUSE(reader, "training mode is unsupported");
    int n = x.channels.n;
    const float *gain = node_vector(reader, 1, n), *offset = node_vector(reader, 2, n);
    const float *mean = node_vector(reader, 3, n), *variance = node_vector(reader, 4, n);
    float factor[NN_MAX_CHANNELS], bias[NN_MAX_CHANNELS];
    for (int c = 0; c < n; c++) {
        factor[c] = gain[c] / sqrtf(variance[c] + node_real(reader, "epsilon", 1e-5f));
        bias[c] = offset[c] - mean[c] * factor[c];
    }
    return scale(reader, x, factor, bias);
}

static Value read_relu(Reader *reader)
{
    return clamp(reader, node_picture(reader, 0), 0, INFINITY);
}

static Value read_clip(Reader *reader)
{
    return clamp(reader, node_picture(reader, 0), node_scalar(reader, 1, -INFINITY),
                 node_scalar(reader, 2, INFINITY));
}

static Value read_hard_sigmoid(Reader *reader)
{
    Value x = node_picture(reader, 0);
    const float *alpha = repeat(reader, node_real(reader, "alpha", 0.2f), x.channels.n);
    const float *beta = repeat(reader, node_real(reader, "beta", 0.5f), x.channels.n);
    return clamp(reader, scale(reader, x, alpha, beta), 0, 1);
}

static Value read_leaky_relu(Reader *reader)
{
    Value x = node_picture(reader, 0);
    const float *slope = repeat(reader, node_real(reader, "alpha", 0.01f), x.channels.n);
    return value_of_layer(graph_leak(reader->graph, x.channels, x.open, slope));
}

static Value read_prelu(Reader *reader)
{
    Value x = node_picture(reader, 0);
    const float *slope = node_per_channel(reader, 1, x.channels.n);
    return value_of_layer(graph_leak(reader->graph, x.channels, x.open, slope));
}

static Value unary(Reader *reader, LayerKind kind)
{
    return value_of_layer(graph_add_unary(reader->graph, kind, node_picture(reader, 0).channels));
}

static Value read_sigmoid(Reader *reader)
{
    return unary(reader, LAYER_SIGMOID);
}

static Value read_softmax(Reader *reader)
{
    require_channel_axis(reader, node_integer(reader, "axis", -1));
    return unary(reader, LAYER_SOFTMAX);
}

static Layer *change_grid(Reader *reader, LayerKind kind, Channels x, Grid grid)
{
    Layer *layer = graph_add_unary(reader->graph, kind, x);
    layer->output.grid = grid;
    return layer;
}

static Channels broadcast(Reader *reader, Channels x, Grid grid, int n)
{
    if (x.grid != grid) {
        if (x.grid != GRID_PICTURE)
            REFUSE(reader, "the inputs differ in size");
        x = change_grid(reader, LAYER_SPREAD, x, grid)->output;
    }
    if (x.n == n)
        return x;
    if (x.n != 1)
        REFUSE(reader, "inputs of %d and %d channels do not match", x.n, n);
    Channel *channels = LOADER_NEW(reader->loader, Channel, n);
    for (int c = 0; c < n; c++)
        channels[c] = x.at[0];
    return (Channels){grid, n, channels};
}

static Value combine_with_constant(Reader *reader, LayerKind kind, size_t constant_index)
{
    Value x = node_picture(reader, 1 - constant_index);
    int n = x.channels.n;
    const float *constant = node_per_channel(reader, constant_index, n);
    const float *zeros = repeat(reader, 0, n), *minus = repeat(reader, -1, n);
    if (kind == LAYER_MULTIPLY)
        return scale(reader, x, constant, zeros);
    if (kind == LAYER_ADD)
        return scale(reader, x, repeat(reader, 1, n), constant);
    x = scale(reader, x, minus, constant);
    return constant_index == 0 ? x : scale(reader, x, minus, zeros);
}

static Value binary(Reader *reader, LayerKind kind)
{
    for (size_t i = 0; i < 2; i++)
        if (node_input(reader, i).constant)
            return combine_with_constant(reader, kind, i);
    Channels a = node_picture(reader, 0).channels, b = node_picture(reader, 1).channels;
    Grid grid = MIN(a.grid, b.grid);
    int n = MAX(a.n, b.n);
    a = broadcast(reader, a, grid, n);
    b = broadcast(reader, b, grid, n);
    Layer *layer = graph_add_unary(reader->graph, kind, a);
    layer->operands[1] = b;
    return value_of_layer(layer);
}

static Value read_add(Reader *reader)
{
    return binary(reader, LAYER_ADD);
}

static Value read_sub(Reader *reader)
{
    return binary(reader, LAYER_SUBTRACT);
}

static Value read_mul(Reader *reader)
{
    return binary(reader, LAYER_MULTIPLY);
}

static Value read_concat(Reader *reader)
{
    require_channel_axis(reader, node_integer(reader, "axis", 0));
    Value first = node_input(reader, 0);
    int n = 0;
    for (size_t i = 0; i < reader->node->n_inputs; i++) {
        Value part = node_input(reader, i);
        if (part.constant || part.type != first.type || part.channels.grid != first.channels.grid)
            REFUSE(reader, "the inputs must be pictures of one type and size");
        n += part.channels.n;
    }
    if (n > NN_MAX_CHANNELS)
        REFUSE(reader, "%d channels are more than the limit of %d", n, NN_MAX_CHANNELS);
    Channel *channels = LOADER_NEW(reader->loader, Channel, n), *next = channels;
    for (size_t i = 0; i < reader->node->n_inputs; i++) {
        Channels part = node_input(reader, i).channels;
        next = mempcpy(next, part.at, part.n * sizeof *next);
    }
    return (Value){.type = first.type, .channels = {first.channels.grid, n, channels}};
}

static int slice_index(Reader *reader, size_t input, int n)
{
    float index = *node_vector(reader, input, 1);
    return (int)fminf(fmaxf(index < 0 ? index + n : index, 0), n);
}

static Value read_slice(Reader *reader)
{
    Value x = node_input(reader, 0);
    if (x.constant)
        REFUSE(reader, "a constant as input 1 is unsupported");
    require_channel_axis(reader, node_scalar(reader, 3, 0));
    if (node_scalar(reader, 4, 1) != 1)
        REFUSE(reader, "steps other than 1 are unsupported");
    int start = slice_index(reader, 1, x.channels.n), end = slice_index(reader, 2, x.channels.n);
    if (start >= end)
        REFUSE(reader, "the slice is empty");
    return (Value){.type = x.type,
                   .channels = {x.channels.grid, end - start, x.channels.at + start}};
}

static Value read_identity(Reader *reader)
{
    return node_input(reader, 0);
}

static Value read_constant(Reader *reader)
{
    const Onnx__Attribute *value = node_attribute(reader, "value");
    if (!value || !value->tensor)
        REFUSE(reader, "the value must be a tensor");
    return onnx_read_tensor(reader, value->tensor);
}

static Channels window_means(Reader *reader)
{
    Channels x = node_picture(reader, 0).channels;
    if (x.grid != GRID_PIXEL)
        REFUSE(reader, "pooling what is already pooled is unsupported");
    return change_grid(reader, LAYER_WINDOW_MEAN, x, GRID_WINDOW)->output;
}

static Value read_average_pool(Reader *reader)
{
    int sides[2], strides[2], dilations[2], pads[4];
    node_integers(reader, "kernel_shape", sides, 2, 0);
    node_integers(reader, "strides", strides, 2, 1);
    node_integers(reader, "dilations", dilations, 2, 1);
    node_integers(reader, "pads", pads, 4, 0);
    for (int i = 0; i < 2; i++)
        if (sides[i] != NN_WINDOW || strides[i] != NN_WINDOW || dilations[i] != 1 || pads[i] ||
            pads[i + 2] || g_str_has_prefix(node_text(reader, "auto_pad", ""), "SAME"))
            REFUSE(reader, "only a kernel and stride of %d, unpadded, are supported", NN_WINDOW);
    return (Value){.type = ONNX_FLOAT, .channels = window_means(reader)};
}

static Value read_global_average_pool(Reader *reader)
{
    Layer *layer = change_grid(reader, LAYER_GLOBAL_MEAN, window_means(reader), GRID_PICTURE);
    return (Value){.type = ONNX_FLOAT, .channels = layer->output};
}

/* Whether each pixel takes the value of the window that it lies in. */
static bool resize_repeats(const Reader *reader)
{
    const char *mapping = node_text(reader, "coordinate_transformation_mode", "half_pixel");
    const char *rounding = node_text(reader, "nearest_mode", "round_prefer_floor");
    if (!g_str_equal(node_text(reader, "mode", "nearest"), "nearest"))
        return false;
    if (g_str_equal(mapping, "asymmetric"))
        return g_str_equal(rounding, "floor");
    return g_str_equal(mapping, "half_pixel") && g_str_has_prefix(rounding, "round_");
}

static Value read_resize(Reader *reader)
{
    Channels x = node_picture(reader, 0).channels;
    if (x.grid != GRID_WINDOW || !resize_repeats(reader) || !node_has_input(reader, 2))
        REFUSE(reader, "only nearest-neighbour scaling of AveragePool's windows is supported");
    const float *scales = node_vector(reader, 2, 4);
    if (scales[0] != 1 || scales[1] != 1 || scales[2] != NN_WINDOW || scales[3] != NN_WINDOW)
        REFUSE(reader, "the scales must be [1, 1, %d, %d]", NN_WINDOW, NN_WINDOW);
    return value_of_layer(change_grid(reader, LAYER_SPREAD, x, GRID_PIXEL));
}

#define MAX_ATTRIBUTES 8

static const struct {
    const char *name;
    Value (*read)(Reader *reader);
    const char *attributes[MAX_ATTRIBUTES]; /* any other might change the result unseen */
} operators[] = {
    {"Add", read_add, {0}},
    {"AveragePool",
     read_average_pool,
     {"auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads",
      "strides"}},
    {"BatchNormalization", read_batch_norm, {"epsilon", "momentum", "training_mode"}},
    {"Clip", read_clip, {0}},
    {"Concat", read_concat, {"axis"}},
    {"Constant", read_constant, {"value"}},
    {"Conv", onnx_conv, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}},
    {"DequantizeLinear", onnx_dequantize, {"axis"}},
    {"GlobalAveragePool", read_global_average_pool, {0}},
    {"HardSigmoid", read_hard_sigmoid, {"alpha", "beta"}},
    {"Identity", read_identity, {0}},
    {"LeakyRelu", read_leaky_relu, {"alpha"}},
    {"Mul", read_mul, {0}},
    {"PRelu", read_prelu, {0}},
    {"QuantizeLinear", onnx_quantize, {"axis", "saturate"}},
    {"Relu", read_relu, {0}},
    {"Resize",
     read_resize,
     {"coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value",
      "mode", "nearest_mode"}},
    {"Sigmoid", read_sigmoid, {0}},
    {"Slice", read_slice, {0}},
    {"Softmax", read_softmax, {"axis"}},
    {"Sub", read_sub, {0}},
};

Value onnx_read_node(Reader *reader)
{
    const Onnx__Node *node = reader->node;
    if (*node->domain && !g_str_equal(node->domain, "ai.onnx"))
        REFUSE(reader, "operators of the domain \"%.100s\" are unsupported", node->domain);
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        if (!g_str_equal(node->op_type, operators[i].name))
            continue;
        if (node->n_attributes > MAX_ATTRIBUTES)
            REFUSE(reader, "there are too many attributes");
        for (size_t k = 0; k < node->n_attributes; k++)
            if (!g_strv_contains(operators[i].attributes, node->attributes[k]->name))
                REFUSE(reader, "the attribute \"%.100s\" is unsupported",
                       node->attributes[k]->name);
        return operators[i].read(reader);
    }
    REFUSE(reader, "this operator is unsupported");
}
