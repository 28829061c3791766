/* QuantizeLinear and DequantizeLinear. */
#include <math.h>

#include "nn/onnx/reader.h"

static Channel read_code(Reader *reader, OnnxType type)
{
    if (type != ONNX_UINT8 && type != ONNX_INT8)
        REFUSE(reader, "pictures must be quantized to uint8 or int8");
    if (node_constant(reader, 1)->size != 1)
        REFUSE(reader, "a picture must have one scale for all its channels");
    float scale = node_scalar(reader, 1, 1);
    float zero_point = node_scalar(reader, 2, 0) + (type == ONNX_INT8 ? 128 : 0);
    if (!isnormal(scale) || scale < 0 || zero_point < 0 || zero_point > UINT8_MAX)
        REFUSE(reader, "the scale or the zero point is out of range");
    return (Channel){.scale = scale, .zero_point = (int)zero_point};
}

static Channels recode(Reader *reader, Channels x, Channel code)
{
    Channel *channels = LOADER_NEW(reader->loader, Channel, x.n);
    for (int c = 0; c < x.n; c++)
        channels[c] = (Channel){x.at[c].layer, x.at[c].index, code.zero_point, code.scale};
    return (Channels){x.grid, x.n, channels};
}

Value onnx_quantize(Reader *reader)
{
    Value x = node_picture(reader, 0);
    OnnxType type = node_has_input(reader, 2) ? node_input(reader, 2).type : ONNX_UINT8;
    Channel code = read_code(reader, type);

    const Channel *old = x.channels.at;
    if (channels_are_uint8(x.channels) && channels_share_code(x.channels) &&
        old->scale == code.scale && old->zero_point == code.zero_point)
        return (Value){.type = type, .channels = recode(reader, x.channels, (Channel){.scale = 1})};
    Layer *layer = graph_quantize(reader->graph, x.channels, x.open, code.scale, code.zero_point);
    return (Value){.type = type, .channels = layer->output};
}

/* The integers stay integers, for the int8 kernels. */
static Value dequantize_constant(Reader *reader, Value x)
{
    const Constant *codes = x.constant;
    int n_slices = codes->rank ? codes->dims[0] : 1, n_scales = node_constant(reader, 1)->size;
    int64_t axis = node_integer(reader, "axis", 1);
    if (x.type == ONNX_FLOAT || codes->size == 0)
        REFUSE(reader, "input 1 must hold integers");
    if (n_scales != 1 && (n_scales != n_slices || (axis != 0 && axis != -codes->rank)))
        REFUSE(reader, "there must be one scale, or one for each index of the first axis");
    const float *given = node_vector(reader, 1, n_scales);
    const float *zero_points = node_has_input(reader, 2) ? node_vector(reader, 2, n_scales) : NULL;
    if (zero_points && node_input(reader, 2).type != x.type)
        REFUSE(reader, "the zero point must be of the same type as input 1");

    Constant *result = LOADER_NEW(reader->loader, Constant, 1);
    float *values = LOADER_NEW(reader->loader, float, codes->size);
    float *scales = LOADER_NEW(reader->loader, float, n_slices);
    int length = codes->size / n_slices;
    for (int slice = 0; slice < n_slices; slice++) {
        float zero_point = zero_points ? zero_points[slice % n_scales] : 0;
        scales[slice] = given[slice % n_scales];
        for (int i = slice * length; i < (slice + 1) * length; i++)
            values[i] = codes->values[i] - zero_point;
    }
    *result = *codes;
    result->values = values;
    result->scales = scales;
    return (Value){.type = ONNX_FLOAT, .constant = result};
}

Value onnx_dequantize(Reader *reader)
{
    Value x = node_input(reader, 0);
    if (x.constant)
        return dequantize_constant(reader, x);
    Channel code = read_code(reader, x.type);
    for (int c = 0; c < x.channels.n; c++)
        if (x.channels.at[c].layer->zero_point < 0)
            x.channels.at[c].layer->zero_point = code.zero_point;
    return (Value){.type = ONNX_FLOAT, .channels = recode(reader, x.channels, code)};
}
