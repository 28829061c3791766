/* Reads an ONNX file into a graph, and refuses what lies outside our subset. */
#pragma once

#include "nn/graph.h"
#include "nn/onnx.pb-c.h"

typedef enum {
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT8 = 3,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
} OnnxType;

#define ONNX_MAX_RANK 4

typedef struct {
    int rank, dims[ONNX_MAX_RANK], size;
    const float *values; /* integers too: the few that need over 24 bits are biases */
    const float *scales; /* unless NULL, the values are integers to scale along the first axis */
} Constant;

/* What a name in the file stands for. */
typedef struct {
    OnnxType type;
    const Constant *constant; /* or else a picture: */
    Channels channels;        /* int8 is held as uint8, 128 higher */
    Layer *open;              /* its maker, if that may still change: see graph_scale() */
} Value;

typedef struct {
    Loader *loader;
    Graph *graph;
    GTree *names; /* no hash table, which chosen names could slow */
    const Onnx__Node *node;
} Reader;

/* The caller makes `names`, with strcmp as its order, and frees it. */
const Onnx__Model *onnx_read(Reader *reader, const uint8_t *bytes, size_t size);
Value onnx_read_node(Reader *reader);
Value onnx_read_tensor(Reader *reader, const Onnx__Tensor *tensor);

#define REFUSE(reader, ...) loader_refuse((reader)->loader, __VA_ARGS__)

/* The inputs and attributes of the current node. All refuse a missing or unsuitable one. */
bool node_has_input(const Reader *reader, size_t index);
Value node_input(Reader *reader, size_t index);
Value node_picture(Reader *reader, size_t index); /* of floats */
const Constant *node_constant(Reader *reader, size_t index);
float node_scalar(Reader *reader, size_t index, float fallback);
const float *node_vector(Reader *reader, size_t index, int size);
const float *node_per_channel(Reader *reader, size_t index, int n_channels); /* broadcasts */

const Onnx__Attribute *node_attribute(const Reader *reader, const char *name); /* or NULL */
int64_t node_integer(const Reader *reader, const char *name, int64_t fallback);
float node_real(const Reader *reader, const char *name, float fallback);
const char *node_text(const Reader *reader, const char *name, const char *fallback);
void node_integers(Reader *reader, const char *name, int *values, size_t count, int fallback);

/* Operators with files of their own. */
Value onnx_conv(Reader *reader);
Value onnx_quantize(Reader *reader);
Value onnx_dequantize(Reader *reader);

static inline Value value_of_layer(Layer *layer)
{
    return (Value){.type = ONNX_FLOAT, .channels = layer->output, .open = layer};
}
