#include "nn/compile/compile.h"

#include <math.h>
#include <string.h>

static int add_planes(Compiler *compiler, int count, Plane plane)
{
    GArray *planes = compiler->program->planes;
    for (int i = 0; i < count; i++)
        g_array_append_val(planes, plane);
    return planes->len - count;
}

void compiler_add_planes(Compiler *compiler, Layer *layer)
{
    int n_planes = count_quads(layer->output.n) * (layer->is_uint8 ? 1 : NN_QUAD);
    layer->first_plane =
        add_planes(compiler, n_planes, (Plane){layer->output.grid, MAX(layer->zero_point, 0)});
}

static const float *keep_quads(Compiler *compiler, const Layer *layer, const float *values,
                               int first_quad, int n_quads, float offset)
{
    float *kept = LOADER_KEEP(compiler->loader, float, (n_quads * NN_QUAD));
    values += first_quad * NN_QUAD;
    for (int c = 0; c < MIN(n_quads * NN_QUAD, layer->output.n - first_quad * NN_QUAD); c++) {
        if (!isfinite(values[c]))
            loader_refuse(compiler->loader, "a scale, bias or slope is not finite");
        kept[c] = values[c] + offset;
    }
    return kept;
}

Step *compiler_add_step(Compiler *compiler, const Layer *layer, NnKernelId kernel, int first_quad,
                        int n_quads)
{
    int planes_per_quad = layer->is_uint8 ? 1 : NN_QUAD;
    Step step = {
        .kernel = kernel,
        .operation.n_quads = n_quads,
        .first_plane = layer->first_plane + first_quad * planes_per_quad,
        .n_planes = n_quads * planes_per_quad,
    };
    step.operation.epilogue = (NnEpilogue){
        .scale = keep_quads(compiler, layer, layer->scale, first_quad, n_quads, 0),
        .bias = keep_quads(compiler, layer, layer->bias, first_quad, n_quads, layer->zero_point),
        .slope =
            layer->slope ? keep_quads(compiler, layer, layer->slope, first_quad, n_quads, 0) : NULL,
        .knee = layer->zero_point,
        .to_uint8 = layer->is_uint8,
        .low = layer->low,
        .high = layer->high,
    };
    GArray *steps = g_array_append_val(compiler->program->steps, step);
    return &g_array_index(steps, Step, steps->len - 1);
}

/* A step for the whole layer, with `per_quad` sources for each quad. */
static Step *add_whole_step(Compiler *compiler, Layer *layer, NnKernelId kernel, int per_quad,
                            Source **sources)
{
    int n_quads = count_quads(layer->output.n);
    compiler_add_planes(compiler, layer);
    Step *step = compiler_add_step(compiler, layer, kernel, 0, n_quads);
    step->operation.n_inputs = layer->output.n;
    step->n_sources = n_quads * per_quad;
    step->sources = *sources = LOADER_KEEP(compiler->loader, Source, step->n_sources);
    return step;
}

static NnCode code_of(Channel channel)
{
    return (NnCode){channel.index % NN_QUAD, channel.zero_point, channel.scale};
}

/* Kernels make whole quads. Here and below, spare channels repeat the last one. */
static const NnCode *keep_codes(Compiler *compiler, Channels x)
{
    NnCode *codes = LOADER_KEEP(compiler->loader, NnCode, count_quads(x.n) * NN_QUAD);
    for (int c = 0; c < count_quads(x.n) * NN_QUAD; c++)
        codes[c] = code_of(x.at[MIN(c, x.n - 1)]);
    return codes;
}

static void compile_dequantize(Compiler *compiler, Layer *layer)
{
    Channels x = layer->operands[0];
    Source *sources;
    Step *step = add_whole_step(compiler, layer, NN_DEQUANTIZE, NN_QUAD, &sources);
    step->operation.weights = keep_codes(compiler, x);
    for (int c = 0; c < step->n_sources; c++)
        sources[c].plane = plane_of(x.at[MIN(c, x.n - 1)]);
}

const int *compiler_float_planes(Compiler *compiler, Channels x)
{
    Channel *coded = LOADER_NEW(compiler->loader, Channel, x.n);
    int *planes = LOADER_KEEP(compiler->loader, int, x.n), n_coded = 0;
    for (int c = 0; c < x.n; c++) {
        if (x.at[c].layer->is_uint8) {
            planes[c] = compiler->program->planes->len + n_coded;
            coded[n_coded++] = x.at[c];
        } else {
            planes[c] = plane_of(x.at[c]);
        }
    }
    /* Each reader converts for itself, so that the floats never leave the cache. */
    if (n_coded > 0) {
        Graph aside = {.loader = compiler->loader};
        Channels operand = {x.grid, n_coded, coded};
        compile_dequantize(compiler, graph_add_unary(&aside, LAYER_IDENTITY, operand));
    }
    return planes;
}

static Step *compile_pointwise(Compiler *compiler, Layer *layer, NnKernelId kernel, int n_operands)
{
    const int *planes[2];
    for (int i = 0; i < n_operands; i++)
        planes[i] = compiler_float_planes(compiler, layer->operands[i]);
    Source *sources;
    Step *step = add_whole_step(compiler, layer, kernel, n_operands * NN_QUAD, &sources);
    for (int k = 0; k < step->n_sources; k++)
        sources[k].plane = planes[k % n_operands][MIN(k / n_operands, layer->output.n - 1)];
    return step;
}

static void compile_multiply_add(Compiler *compiler, Layer *layer)
{
    const Channels *operands = layer->operands;
    bool gated = operands[2].grid != layer->output.grid;
    Source *sources;
    Step *step = gated ? add_whole_step(compiler, layer, NN_GATED_ADD_UINT8, 2 + NN_QUAD, &sources)
                       : add_whole_step(compiler, layer, NN_MULTIPLY_ADD_UINT8, 3, &sources);
    NnMultiplyAdd *constants = LOADER_KEEP(compiler->loader, NnMultiplyAdd, 1);
    find_multiply_add(layer, operands, constants);
    step->operation.weights = constants;
    for (int c = 0; c < layer->output.n; c += NN_QUAD) {
        for (int i = 0; i < 2; i++)
            sources++->plane = plane_of(operands[i].at[c]);
        for (int i = 0; i < (gated ? NN_QUAD : 1); i++)
            sources++->plane = plane_of(operands[2].at[MIN(c + i, layer->output.n - 1)]);
    }
}

static void compile_window_mean(Compiler *compiler, Layer *layer)
{
    Channels x = layer->operands[0];
    bool coded = channels_fill_quads(x) && channels_pad_with_zero(x);
    const int *floats = coded ? NULL : compiler_float_planes(compiler, x);
    Source *sources;
    Step *step = coded ? add_whole_step(compiler, layer, NN_SUM_WINDOWS_UINT8, NN_WINDOW, &sources)
                       : add_whole_step(compiler, layer, NN_SUM_WINDOWS_FLOAT, NN_WINDOW * NN_QUAD,
                                        &sources);
    step->kind = STEP_WINDOW_MEAN;
    step->operation.weights = keep_codes(compiler, x);
    for (int k = 0; k < step->n_sources; k++) {
        int i = k / NN_WINDOW;
        sources[k].plane = coded ? plane_of(x.at[i * NN_QUAD]) : floats[MIN(i, x.n - 1)];
        sources[k].dy = k % NN_WINDOW;
    }
}

static void compile_layer(Compiler *compiler, Layer *layer)
{
    switch (layer->kind) {
    case LAYER_INPUT:
        compiler_add_planes(compiler, layer);
        break;
    case LAYER_CONV:
        compile_conv(compiler, layer);
        break;
    case LAYER_IDENTITY:
        if (channels_are_uint8(layer->operands[0]))
            compile_dequantize(compiler, layer);
        else
            compile_pointwise(compiler, layer, NN_IDENTITY, 1);
        break;
    case LAYER_SIGMOID:
        compile_pointwise(compiler, layer, NN_SIGMOID, 1);
        break;
    case LAYER_SOFTMAX:
        compile_pointwise(compiler, layer, NN_SOFTMAX, 1);
        break;
    case LAYER_SPREAD:
        compile_pointwise(compiler, layer,
                          layer->operands[0].grid == GRID_WINDOW ? NN_SPREAD_BLOCKS : NN_SPREAD_ONE,
                          1);
        break;
    case LAYER_ADD:
        compile_pointwise(compiler, layer, NN_ADD, 2);
        break;
    case LAYER_SUBTRACT:
        compile_pointwise(compiler, layer, NN_SUBTRACT, 2);
        break;
    case LAYER_MULTIPLY:
        compile_pointwise(compiler, layer, NN_MULTIPLY, 2);
        break;
    case LAYER_MULTIPLY_ADD:
        compile_multiply_add(compiler, layer);
        break;
    case LAYER_WINDOW_MEAN:
        compile_window_mean(compiler, layer);
        break;
    case LAYER_GLOBAL_MEAN:
        compile_pointwise(compiler, layer, NN_IDENTITY, 1)->kind = STEP_GLOBAL_MEAN;
        break;
    }
}

static void need(Channels x)
{
    for (int c = 0; c < x.n; c++)
        x.at[c].layer->needed = true;
}

static ProgramOutput compile_output(Compiler *compiler, const GraphOutput *output)
{
    Channels x = output->channels;
    ProgramOutput result = {
        .name = strcpy(LOADER_KEEP(compiler->loader, char, strlen(output->name) + 1), output->name),
        .info = {output->type, x.n},
        .n_planes = output->type == NN_FLOAT ? x.n : count_quads(x.n),
    };
    if (output->type == NN_FLOAT) {
        result.planes = compiler_float_planes(compiler, x);
        return result;
    }
    int *planes = LOADER_KEEP(compiler->loader, int, result.n_planes);
    for (int i = 0; i < result.n_planes; i++)
        planes[i] = plane_of(x.at[i * NN_QUAD]);
    result.planes = planes;
    return result;
}

void graph_compile(Graph *graph, Program *program)
{
    Loader *loader = graph->loader;
    Compiler compiler = {loader, program, false};
    graph->first->needed = true;
    for (int i = 0; i < graph->n_outputs; i++)
        need(graph->outputs[i].channels);
    for (const Layer *layer = graph->last; layer; layer = layer->previous) {
        compiler.quantized |= layer->is_uint8;
        for (size_t i = 0; i < G_N_ELEMENTS(layer->operands) && layer->needed; i++)
            need(layer->operands[i]);
    }

    for (Layer *layer = graph->first; layer; layer = layer->next) {
        loader->node = layer->node;
        loader->op_type = layer->op_type;
        if (layer->needed)
            compile_layer(&compiler, layer);
    }
    loader->node = NULL;

    const Layer *input = graph->first;
    program->input = (NnTensorInfo){input->is_uint8 ? NN_UINT8 : NN_FLOAT, input->output.n};
    program->n_input_planes = input->is_uint8 ? count_quads(input->output.n) : input->output.n;
    program->outputs = LOADER_KEEP(loader, ProgramOutput, graph->n_outputs);
    program->n_outputs = graph->n_outputs;
    for (int i = 0; i < graph->n_outputs; i++)
        program->outputs[i] = compile_output(&compiler, &graph->outputs[i]);
}
