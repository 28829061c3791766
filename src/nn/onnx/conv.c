#include <math.h>

#include "nn/bounds.h"
#include "nn/onnx/reader.h"

static const Tap *read_taps(Reader *reader, const int sides[2])
{
    int strides[2], dilations[2], pads[4], reach[2];
    node_integers(reader, "strides", strides, 2, 1);
    node_integers(reader, "dilations", dilations, 2, 1);
    node_integers(reader, "pads", pads, 4, 0);
    const char *auto_pad = node_text(reader, "auto_pad", "NOTSET");
    bool same = g_str_equal(auto_pad, "SAME_UPPER") || g_str_equal(auto_pad, "SAME_LOWER");

    for (int axis = 0; axis < 2; axis++) {
        if (strides[axis] != 1)
            REFUSE(reader, "a stride of %d is unsupported", strides[axis]);
        if (sides[axis] % 2 == 0 || sides[axis] > NN_MAX_KERNEL)
            REFUSE(reader, "a kernel side of %d is unsupported: it must be odd and at most %d",
                   sides[axis], NN_MAX_KERNEL);
        reach[axis] = sides[axis] / 2 * dilations[axis];
        if (dilations[axis] < 1 || reach[axis] > NN_MAX_REACH)
            REFUSE(reader, "a dilation of %d is unsupported: taps may reach %d pixels at most",
                   dilations[axis], NN_MAX_REACH);
        if (!same && (pads[axis] != reach[axis] || pads[axis + 2] != reach[axis]))
            REFUSE(reader, "pads must keep the picture's size: %d on either side", reach[axis]);
    }
    Tap *taps = LOADER_NEW(reader->loader, Tap, sides[0] * sides[1]);
    for (int i = 0; i < sides[0] * sides[1]; i++)
        taps[i] =
            (Tap){i / sides[1] * dilations[0] - reach[0], i % sides[1] * dilations[1] - reach[1]};
    return taps;
}

static void read_weights(Reader *reader, const Constant *constant, Filter *filter)
{
    int n_inputs = constant->dims[1], n_taps = filter->n_taps;
    float *weights = LOADER_NEW(reader->loader, float, constant->size);
    const float *from = constant->values;
    bool finite = true, small = true;
    for (int c = 0; c < constant->dims[0]; c++) {
        for (int i = 0; i < n_inputs; i++) {
            for (int tap = 0; tap < n_taps; tap++, from++) {
                weights[(c * n_taps + tap) * n_inputs + i] = *from;
                finite &= isfinite(*from) != 0;
                small &= *from >= INT8_MIN && *from <= INT8_MAX;
            }
        }
    }
    if (!finite)
        REFUSE(reader, "a weight is not finite");
    filter->weights = weights;
    filter->integer = constant->scales && small;
}

Value onnx_conv(Reader *reader)
{
    Channels x = node_picture(reader, 0).channels;
    const Constant *weights = node_constant(reader, 1);
    if (weights->rank != 4 || weights->size == 0 || node_input(reader, 1).type != ONNX_FLOAT)
        REFUSE(reader, "the weights must be float, of shape [outputs, inputs, height, width]");
    int n_outputs = weights->dims[0];
    if (n_outputs > NN_MAX_CHANNELS)
        REFUSE(reader, "%d channels are more than the limit of %d", n_outputs, NN_MAX_CHANNELS);
    int64_t groups = node_integer(reader, "group", 1);
    if (groups < 1 || n_outputs % groups != 0 || weights->dims[1] * groups != x.n)
        REFUSE(reader, "the weights and groups do not fit an input of %d channels", x.n);

    Layer *layer = graph_add_layer(reader->graph, LAYER_CONV, x.grid, n_outputs);
    layer->operands[0] = x;
    layer->filter = (Filter){
        .groups = groups,
        .taps = read_taps(reader, &weights->dims[2]),
        .n_taps = weights->dims[2] * weights->dims[3],
    };
    if (x.grid != GRID_PIXEL && layer->filter.n_taps > 1)
        REFUSE(reader, "after pooling, only 1x1 kernels are supported");
    read_weights(reader, weights, &layer->filter);

    const float *bias = node_has_input(reader, 2) ? node_vector(reader, 2, n_outputs) : NULL;
    for (int c = 0; c < n_outputs; c++) {
        layer->scale[c] = weights->scales ? weights->scales[c] : 1;
        layer->bias[c] = bias ? bias[c] : 0;
    }
    return value_of_layer(layer);
}
