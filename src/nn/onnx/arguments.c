/* Constants, and the inputs and attributes of a node. */
#include <math.h>
#include <string.h>

#include "nn/onnx/reader.h"

static size_t element_size(OnnxType type)
{
    switch (type) {
    case ONNX_UINT8:
    case ONNX_INT8:
        return 1;
    case ONNX_FLOAT:
    case ONNX_INT32:
        return 4;
    case ONNX_INT64:
        return 8;
    }
    return 0;
}

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN); /* as raw data is */

#define CONVERT(Type)                                                                              \
    for (int i = 0; i < size; i++)                                                                 \
    values[i] = ((const Type *)data)[i]

static const float *to_floats(Reader *reader, const void *data, OnnxType type, int size)
{
    if (type == ONNX_FLOAT)
        return data;
    float *values = LOADER_NEW(reader->loader, float, size);
    if (type == ONNX_UINT8)
        CONVERT(uint8_t);
    else if (type == ONNX_INT8)
        CONVERT(int8_t);
    else if (type == ONNX_INT32)
        CONVERT(int32_t);
    else
        CONVERT(int64_t);
    return values;
}

Value onnx_read_tensor(Reader *reader, const Onnx__Tensor *tensor)
{
    const char *name = tensor->name;
    OnnxType type = tensor->data_type, stored = type;
    if (!element_size(type))
        REFUSE(reader, "tensor \"%.100s\" is of type %d, not float, uint8, int8, int32 or int64",
               name, tensor->data_type);
    if (tensor->data_location != 0)
        REFUSE(reader, "tensor \"%.100s\" is in an external file, which is unsupported", name);
    if (tensor->n_dims > ONNX_MAX_RANK)
        REFUSE(reader, "tensor \"%.100s\" has more than %d dimensions", name, ONNX_MAX_RANK);

    Constant *constant = LOADER_NEW(reader->loader, Constant, 1);
    *constant = (Constant){.rank = tensor->n_dims, .size = 1};
    for (int i = 0; i < constant->rank; i++) {
        int64_t length = tensor->dims[i];
        if (length < 0 || length > NN_MAX_FILE_SIZE || length * constant->size > NN_MAX_FILE_SIZE)
            REFUSE(reader, "tensor \"%.100s\" has a negative size, or one past the limit", name);
        constant->size *= constant->dims[i] = length;
    }

    const void *data = tensor->raw_data.data;
    size_t bytes = tensor->raw_data.len;
    if (!tensor->has_raw_data) {
        if (type == ONNX_FLOAT) {
            data = tensor->float_data;
            bytes = tensor->n_float_data * sizeof(float);
        } else if (type == ONNX_INT64) {
            data = tensor->int64_data;
            bytes = tensor->n_int64_data * sizeof(int64_t);
        } else {
            stored = ONNX_INT32;
            data = tensor->int32_data;
            bytes = tensor->n_int32_data * sizeof(int32_t);
        }
    }
    if (bytes != constant->size * element_size(stored))
        REFUSE(reader, "tensor \"%.100s\" does not hold as many values as its shape says", name);
    constant->values = to_floats(reader, data, stored, constant->size);
    return (Value){.type = type, .constant = constant};
}

Value node_picture(Reader *reader, size_t index)
{
    Value value = node_input(reader, index);
    if (value.constant)
        REFUSE(reader, "a constant as input %zu is unsupported", index + 1);
    if (value.type != ONNX_FLOAT)
        REFUSE(reader, "input %zu must be float: dequantize it first", index + 1);
    return value;
}

const Constant *node_constant(Reader *reader, size_t index)
{
    const Constant *constant = node_input(reader, index).constant;
    if (!constant)
        REFUSE(reader, "input %zu must be a constant", index + 1);
    return constant;
}

static float constant_at(const Constant *constant, int i)
{
    if (!constant->scales)
        return constant->values[i];
    int slice = constant->rank ? constant->size / constant->dims[0] : 1;
    return constant->values[i] * constant->scales[i / slice];
}

static const float *spread(Reader *reader, const Constant *constant, int size)
{
    float *values = LOADER_NEW(reader->loader, float, size);
    for (int i = 0; i < size; i++)
        values[i] = constant_at(constant, constant->size == 1 ? 0 : i);
    return values;
}

const float *node_vector(Reader *reader, size_t index, int size)
{
    const Constant *constant = node_constant(reader, index);
    if (constant->size != size)
        REFUSE(reader, "input %zu has %d values, not %d", index + 1, constant->size, size);
    return spread(reader, constant, size);
}

float node_scalar(Reader *reader, size_t index, float fallback)
{
    float value = node_has_input(reader, index) ? *node_vector(reader, index, 1) : fallback;
    if (isnan(value))
        REFUSE(reader, "input %zu is not a number", index + 1);
    return value;
}

const float *node_per_channel(Reader *reader, size_t index, int n_channels)
{
    const Constant *c = node_constant(reader, index);
    if (c->size != 1 &&
        (c->size != n_channels || c->rank < 3 || c->dims[c->rank - 3] != n_channels))
        REFUSE(reader, "input %zu must be one value, or of shape [%d, 1, 1]", index + 1,
               n_channels);
    return spread(reader, c, n_channels);
}

const Onnx__Attribute *node_attribute(const Reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->node->n_attributes; i++)
        if (g_str_equal(reader->node->attributes[i]->name, name))
            return reader->node->attributes[i];
    return NULL;
}

int64_t node_integer(const Reader *reader, const char *name, int64_t fallback)
{
    const Onnx__Attribute *attribute = node_attribute(reader, name);
    return attribute ? attribute->integer : fallback;
}

float node_real(const Reader *reader, const char *name, float fallback)
{
    const Onnx__Attribute *attribute = node_attribute(reader, name);
    return attribute ? attribute->real : fallback;
}

const char *node_text(const Reader *reader, const char *name, const char *fallback)
{
    const Onnx__Attribute *attribute = node_attribute(reader, name);
    return attribute ? attribute->text : fallback;
}

void node_integers(Reader *reader, const char *name, int *values, size_t count, int fallback)
{
    const Onnx__Attribute *attribute = node_attribute(reader, name);
    if (attribute && attribute->n_integers != count)
        REFUSE(reader, "%s must have %zu values", name, count);
    for (size_t i = 0; i < count; i++)
        values[i] = attribute ? CLAMP(attribute->integers[i], INT16_MIN, INT16_MAX) : fallback;
}
