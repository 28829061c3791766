/* Turns a graph into a program. */
#pragma once

#include <math.h>

#include "nn/graph.h"

/* Merges layers that run faster as one. */
void graph_fuse(Graph *graph);

/* The caller sets the program's kernels, and makes its two arrays. */
void graph_compile(Graph *graph, Program *program);

typedef struct {
    Loader *loader;
    Program *program;
    bool quantized; /* if so, floats too must come out alike on every instruction set */
} Compiler;

static inline int plane_of(Channel channel)
{
    const Layer *layer = channel.layer;
    return layer->first_plane + (layer->is_uint8 ? channel.index / NN_QUAD : channel.index);
}

/* A value with some bits of fraction, if it fits 16 bits. */
static inline bool to_fixed(double value, int bits, int16_t *fixed)
{
    value = rint(value * (1 << bits));
    bool fits = fabs(value) <= INT16_MAX;
    *fixed = fits ? (int16_t)value : 0;
    return fits;
}

/* The constants with which a layer's kernel would give a + b * c, if they fit. */
bool find_multiply_add(const Layer *layer, const Channels operands[3], NnMultiplyAdd *constants);

/* Where each channel lies as floats. Adds a step to convert those that are uint8. */
const int *compiler_float_planes(Compiler *compiler, Channels x);

void compiler_add_planes(Compiler *compiler, Layer *layer);

/* Adds a step that makes some quads of a layer, whose planes must exist. The caller fills in the
 * sources and weights, before it adds another. */
Step *compiler_add_step(Compiler *compiler, const Layer *layer, NnKernelId kernel, int first_quad,
                        int n_quads);

bool conv_is_integer(const Layer *layer); /* and so suits the uint8 kernels */
void compile_conv(Compiler *compiler, Layer *layer);
