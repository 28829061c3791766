/* A network as layers: ONNX's nodes, with all that works on one channel at a time absorbed into the
 * layer before it, and with Concat and Slice reduced to lists of channels. */
#pragma once

#include "nn/loader.h"
#include "nn/program.h"

typedef struct Layer Layer;

/* A layer's channel, as its reader sees it. */
typedef struct {
    Layer *layer;
    int index;
    int zero_point; /* a uint8 layer's code stands for (code - zero_point) * scale */
    float scale;
} Channel;

typedef struct {
    Grid grid;
    int n;
    const Channel *at;
} Channels;

typedef enum {
    LAYER_INPUT,
    LAYER_CONV, /* an integer one may add a second operand to its sums */
    LAYER_IDENTITY,
    LAYER_SIGMOID,
    LAYER_SOFTMAX,
    LAYER_SPREAD, /* from a coarser grid */
    LAYER_ADD,
    LAYER_SUBTRACT,
    LAYER_MULTIPLY,
    LAYER_MULTIPLY_ADD, /* the first operand, plus the product of the others */
    LAYER_WINDOW_MEAN,
    LAYER_GLOBAL_MEAN, /* of window means */
} LayerKind;

typedef struct {
    int dy, dx;
} Tap;

typedef struct {
    int groups, n_taps;
    const Tap *taps;
    const float *weights;          /* [output][tap][input of its group] */
    bool integer;                  /* every weight is an int8 */
    const float *residual_weights; /* of the second operand's values, by channel */
} Filter;

struct Layer {
    LayerKind kind;
    const char *node, *op_type; /* for messages */
    Channels operands[3];
    Channels output;
    Filter filter;

    /* In this order: v * scale + bias, the leak, the clamp, the rounding to uint8. */
    float *scale, *bias, *slope;
    float low, high;
    bool is_uint8;
    int zero_point; /* -1 for a uint8 input, until something reads it */

    bool needed;
    int first_plane; /* in the program */
    Layer *previous, *next;
};

typedef struct {
    const char *name;
    NnType type;
    Channels channels;
} GraphOutput;

typedef struct {
    Loader *loader;
    Layer *first, *last; /* the first is the input, and each comes after its operands */
    GraphOutput *outputs;
    int n_outputs;
} Graph;

static inline int count_quads(int channels)
{
    return (channels + NN_QUAD - 1) / NN_QUAD;
}

Layer *graph_add_layer(Graph *graph, LayerKind kind, Grid grid, int n_channels);
Layer *graph_add_unary(Graph *graph, LayerKind kind, Channels operand);

/* Each returns a layer that gives the changed `x`. That is `open` itself where it can absorb the
 * change: pass the layer that makes x if nothing else reads it, or else NULL. */
Layer *graph_scale(Graph *graph, Channels x, Layer *open, const float *scale, const float *bias);
Layer *graph_leak(Graph *graph, Channels x, Layer *open, const float *slope);
Layer *graph_clamp(Graph *graph, Channels x, Layer *open, float low, float high);
Layer *graph_quantize(Graph *graph, Channels x, Layer *open, float scale, int zero_point);

/* Whether the layer's result is only scaled and biased, and whether not even that. */
bool layer_is_linear(const Layer *layer);
bool layer_is_plain(const Layer *layer);

bool channels_are_uint8(Channels x);
/* Whether they are uint8, and each four in turn lie in one plane, in its order. */
bool channels_fill_quads(Channels x);
bool channels_share_code(Channels x);
/* Whether the bytes around their planes stand for zero. */
bool channels_pad_with_zero(Channels x);
