/* Picks a convolution's kernel, and packs its weights in the order that the kernel reads. */
#include <math.h>
#include <string.h>

#include "dsp/nn_strips.h"
#include "nn/compile/compile.h"

#define RUN_BOUND 128 /* 255 times this is the most that fits 16 bits */
#define MAX_SHIFT 7   /* of 255, that fits 16 bits */
#define MIN_SHIFT 3   /* coarser than this, results would round wrongly too often */
#define MAX_RESULT 0x1p30
#define MIN_STRIP_PLANES 6 /* with fewer, in or out, the transforms cost what they save */

/* Some quads of a layer's outputs, and the inputs that those read. */
typedef struct {
    Layer *layer;
    int first_quad, n_quads;
    int first_output, end_output;
    int first_input, n_inputs;
} Part;

static int group_inputs(const Layer *layer)
{
    return layer->operands[0].n / layer->filter.groups;
}

static int first_input_of(const Layer *layer, int output)
{
    return output / (layer->output.n / layer->filter.groups) * group_inputs(layer);
}

static const float *weights_of(const Layer *layer, int output, int tap)
{
    return layer->filter.weights + (output * layer->filter.n_taps + tap) * group_inputs(layer);
}

static Part make_part(Layer *layer, int first_quad, int n_quads)
{
    int first = first_quad * NN_QUAD, end = MIN(first + n_quads * NN_QUAD, layer->output.n);
    int first_input = first_input_of(layer, first);
    int end_input = first_input_of(layer, end - 1) + group_inputs(layer);
    return (Part){layer, first_quad, n_quads, first, end, first_input, end_input - first_input};
}

static Source source_at(const Layer *layer, int plane, int tap)
{
    return (Source){plane, layer->filter.taps[tap].dy, layer->filter.taps[tap].dx};
}

static void pack_float(Compiler *compiler, const Part *part, const int *planes)
{
    const Layer *layer = part->layer;
    int n_taps = layer->filter.n_taps, n = n_taps * part->n_inputs, per_group = group_inputs(layer);
    Source *sources = LOADER_KEEP(compiler->loader, Source, n);
    for (int k = 0; k < n; k++)
        sources[k] = source_at(layer, planes[part->first_input + k / n_taps], k % n_taps);

    float *packed = LOADER_KEEP(compiler->loader, float, (part->n_quads * n * NN_QUAD));
    for (int c = part->first_output; c < part->end_output; c++) {
        int skipped = (first_input_of(layer, c) - part->first_input) * n_taps;
        float *to = packed + ((c / NN_QUAD - part->first_quad) * n + skipped) * NN_QUAD;
        for (int tap = 0; tap < n_taps; tap++) {
            const float *weights = weights_of(layer, c, tap);
            for (int i = 0; i < per_group; i++)
                to[(i * n_taps + tap) * NN_QUAD + c % NN_QUAD] = weights[i];
        }
    }
    NnKernelId kernel = compiler->quantized ? NN_CONV_FLOAT : NN_CONV_FLOAT_FUSED;
    Step *step = compiler_add_step(compiler, layer, kernel, part->first_quad, part->n_quads);
    step->sources = sources;
    step->n_sources = step->operation.n_inputs = n;
    step->n_taps = n_taps;
    step->operation.weights = packed;
}

static void pack_depthwise_float(Compiler *compiler, const Layer *layer, const int *planes)
{
    int n_taps = layer->filter.n_taps, n_quads = count_quads(layer->output.n);
    int n = n_quads * NN_QUAD * n_taps;
    Source *sources = LOADER_KEEP(compiler->loader, Source, n);
    for (int k = 0; k < n; k++)
        sources[k] = source_at(layer, planes[MIN(k / n_taps, layer->output.n - 1)], k % n_taps);
    Step *step = compiler_add_step(compiler, layer, NN_DEPTHWISE_FLOAT, 0, n_quads);
    step->sources = sources;
    step->n_sources = n;
    step->operation.n_inputs = n_taps;
    step->operation.weights = memcpy(LOADER_KEEP(compiler->loader, float, n), layer->filter.weights,
                                     layer->output.n * n_taps * sizeof(float));
}

/* The codes must be of one scale, and no channel may come twice, since two weights on it might not
 * sum to an int8. */
bool conv_is_integer(const Layer *layer)
{
    Channels x = layer->operands[0];
    for (int c = 0; c < x.n; c++) {
        if (x.at[c].scale != x.at[0].scale)
            return false;
        for (int other = 0; other < c; other++)
            if (x.at[other].layer == x.at[c].layer && x.at[other].index == x.at[c].index)
                return false;
    }
    return layer->filter.integer && channels_are_uint8(x) && channels_pad_with_zero(x);
}

static float residual_weight(const Layer *layer, int c)
{
    return layer->filter.residual_weights[c] * layer->operands[1].at[c].scale /
           layer->operands[0].at->scale;
}

/* Lets the kernels sum bare codes: the input's scale and zero points move into the epilogue. */
static void absorb_input_code(Compiler *compiler, Layer *layer)
{
    int per_group = group_inputs(layer);
    for (int c = 0; c < layer->output.n; c++) {
        const Channel *inputs = layer->operands[0].at + first_input_of(layer, c);
        int64_t offset = 0, magnitude = 0;
        for (int tap = 0; tap < layer->filter.n_taps; tap++) {
            const float *weights = weights_of(layer, c, tap);
            for (int i = 0; i < per_group; i++) {
                offset += (int)weights[i] * inputs[i].zero_point;
                magnitude += ABS((int)weights[i]) * UINT8_MAX;
            }
        }
        double residual = layer->filter.residual_weights ? residual_weight(layer, c) : 0;
        int residual_zero =
            layer->filter.residual_weights ? layer->operands[1].at[c].zero_point : 0;
        layer->scale[c] *= inputs->scale;
        layer->bias[c] -= (offset + residual * residual_zero) * layer->scale[c];
        double largest = (magnitude + fabs(residual) * UINT8_MAX) * fabsf(layer->scale[c]) +
                         fabsf(layer->bias[c]);
        float slope = layer->slope ? fmaxf(fabsf(layer->slope[c]), 1) : 1;
        if (layer->is_uint8 && !(largest * slope < MAX_RESULT / 2))
            loader_refuse(compiler->loader, "the output's scale is far too small for its values");
    }
}

/* Adds a weight to the sums of its sign, and tells whether they are still within the bound. */
static bool spend(int sums[2], int weight)
{
    return (sums[weight > 0] += ABS(weight)) <= RUN_BOUND;
}

typedef int8_t WeightQuads[NN_QUAD][NN_QUAD];

static bool runs_fit(const WeightQuads *weights, int n_quads, int n_inputs, int run)
{
    for (int q = 0; q < n_quads; q++, weights += n_inputs) {
        for (int start = 0; start < n_inputs; start += run) {
            int sums[NN_QUAD * NN_QUAD / 2][2] = {0};
            for (int k = start; k < MIN(start + run, n_inputs); k++)
                for (int i = 0; i < NN_QUAD * NN_QUAD; i++)
                    if (!spend(sums[i / 2], weights[k][i / NN_QUAD][i % NN_QUAD]))
                        return false;
        }
    }
    return true;
}

/* Reads each input twice, for half its lanes each time. One weight alone always fits. */
static void split_lanes(Compiler *compiler, Step *step)
{
    NnOperation *op = &step->operation;
    const WeightQuads *whole = op->weights;
    int n = 2 * op->n_inputs;
    WeightQuads *halves = LOADER_KEEP(compiler->loader, WeightQuads, op->n_quads * n);
    for (int k = 0; k < op->n_quads * op->n_inputs; k++)
        for (int c = 0; c < NN_QUAD; c++)
            for (int lane = 0; lane < NN_QUAD; lane++)
                halves[2 * k + lane % 2][c][lane] = whole[k][c][lane];
    Source *sources = LOADER_KEEP(compiler->loader, Source, n);
    for (int k = 0; k < n; k++)
        sources[k] = step->sources[k / 2];
    step->sources = sources;
    step->n_sources = op->n_inputs = n;
    op->weights = halves;
}

static void choose_run(Compiler *compiler, Step *step)
{
    NnOperation *op = &step->operation;
    for (op->run = NN_LONGEST_RUN; op->run > 0; op->run /= 2)
        if (runs_fit(op->weights, op->n_quads, op->n_inputs, op->run))
            return;
    op->run = 1;
    split_lanes(compiler, step);
}

static void add_residual(Compiler *compiler, const Layer *layer, Step *step)
{
    int n = step->n_sources, n_quads = step->operation.n_quads;
    Source *sources = LOADER_KEEP(compiler->loader, Source, n + n_quads);
    memcpy(sources, step->sources, n * sizeof *sources);
    float *weights = LOADER_KEEP(compiler->loader, float, (n_quads * NN_QUAD));
    for (int c = 0; c < layer->output.n; c++) {
        sources[n + c / NN_QUAD].plane = plane_of(layer->operands[1].at[c]);
        weights[c] = residual_weight(layer, c);
    }
    step->sources = sources;
    step->n_sources += n_quads;
    step->operation.residual_weights = weights;
}

static bool suits_strips(const Compiler *compiler, const Layer *layer, const Step *step)
{
    int n_planes = step->n_sources / 9;
    if (!compiler->program->kernels.conv_strips || !layer->is_uint8 || layer->filter.n_taps != 9 ||
        layer->output.grid != GRID_PIXEL || n_planes > STRIP_MAX_PLANES ||
        MIN(n_planes, step->n_planes) < MIN_STRIP_PLANES)
        return false;
    for (int k = 0; k < step->n_sources; k++) {
        Source source = step->sources[k];
        if (source.dy != k / n_planes / 3 - 1 || source.dx != k / n_planes % 3 - 1)
            return false;
    }
    return true;
}

static void use_strips(Compiler *compiler, Step *step)
{
    NnOperation *op = &step->operation;
    step->kind = STEP_STRIPS;
    step->n_sources = op->n_inputs /= 9;
    StripWeights *terms =
        LOADER_KEEP(compiler->loader, StripWeights, op->n_quads * WINOGRAD_TERMS * op->n_inputs);
    strip_transform_weights(op->weights, op->n_quads, op->n_inputs, terms);
    op->weights = terms;
}

static void pack_uint8(Compiler *compiler, const Part *part)
{
    const Layer *layer = part->layer;
    const Channel *inputs = layer->operands[0].at;
    int planes[NN_MAX_CHANNELS], places[NN_MAX_CHANNELS], n_planes = 0;
    for (int i = part->first_input; i < part->first_input + part->n_inputs; i++) {
        planes[n_planes] = plane_of(inputs[i]);
        for (places[i] = 0; planes[places[i]] != planes[n_planes];)
            places[i]++;
        n_planes += places[i] == n_planes;
    }
    int n = layer->filter.n_taps * n_planes, per_group = group_inputs(layer);
    Source *sources = LOADER_KEEP(compiler->loader, Source, n);
    for (int k = 0; k < n; k++)
        sources[k] = source_at(layer, planes[k % n_planes], k / n_planes);

    WeightQuads *packed = LOADER_KEEP(compiler->loader, WeightQuads, part->n_quads * n);
    int32_t *sums = LOADER_KEEP(compiler->loader, int32_t, part->n_quads * NN_QUAD);
    for (int c = part->first_output; c < part->end_output; c++) {
        int first = first_input_of(layer, c);
        for (int tap = 0; tap < layer->filter.n_taps; tap++) {
            WeightQuads *to = packed + (c / NN_QUAD - part->first_quad) * n + tap * n_planes;
            const float *weights = weights_of(layer, c, tap);
            for (int i = first; i < first + per_group; i++) {
                int8_t weight = (int8_t)weights[i - first];
                to[places[i]][c % NN_QUAD][inputs[i].index % NN_QUAD] = weight;
                sums[c - part->first_output] += weight;
            }
        }
    }
    Step *step = compiler_add_step(compiler, layer, NN_CONV_UINT8, part->first_quad, part->n_quads);
    step->sources = sources;
    step->n_sources = step->operation.n_inputs = n;
    step->operation.weights = packed;
    step->operation.weight_sums = sums;
    if (suits_strips(compiler, layer, step))
        use_strips(compiler, step);
    else if (compiler->program->kernels.sums_in_16_bits)
        choose_run(compiler, step);
    if (layer->filter.residual_weights)
        add_residual(compiler, layer, step);
}

/* The most bits of fraction that fit a quad's factors and biases. */
static bool find_rescale(const Layer *layer, int quad, NnRescale *rescale)
{
    int first = quad * NN_QUAD, n = MIN(layer->output.n - first, NN_QUAD);
    for (int shift = MAX_SHIFT; shift >= MIN_SHIFT; shift--) {
        *rescale = (NnRescale){.shift = shift};
        double half = 0.5 - 0.5 / (1 << shift); /* makes the shift round to the nearest */
        bool fits = true;
        for (int i = 0; i < n; i++)
            fits = fits && to_fixed(layer->scale[first + i], 15 + shift, &rescale->factor[i]) &&
                   to_fixed(layer->bias[first + i] + layer->zero_point + half, shift,
                            &rescale->bias[i]);
        if (fits)
            return true;
    }
    return false;
}

static bool suits_depthwise_uint8(const Layer *layer)
{
    for (int c = 0; c < layer->output.n; c++) {
        int sums[2] = {0};
        for (int tap = 0; tap < layer->filter.n_taps; tap++)
            if (!spend(sums, (int)*weights_of(layer, c, tap)))
                return false;
    }
    for (int q = 0; q < count_quads(layer->output.n); q++)
        if (!find_rescale(layer, q, &(NnRescale){0}))
            return false;
    return layer->is_uint8 && !layer->slope && channels_fill_quads(layer->operands[0]);
}

static int place_of(int tap, int n_taps)
{
    return n_taps == 5 * 5 ? nn_place_in_5x5(tap / 5, tap % 5) : tap;
}

static void pack_depthwise_uint8(Compiler *compiler, const Layer *layer)
{
    typedef int8_t WeightPairs[NN_QUAD][2];
    int n_taps = layer->filter.n_taps, n = n_taps + n_taps % 2;
    int n_quads = count_quads(layer->output.n);
    Source *sources = LOADER_KEEP(compiler->loader, Source, n_quads * n);
    for (int q = 0; q < n_quads; q++) {
        int plane = plane_of(layer->operands[0].at[q * NN_QUAD]);
        for (int tap = 0; tap < n; tap++)
            sources[q * n + place_of(tap, n_taps)] = source_at(layer, plane, MIN(tap, n_taps - 1));
    }
    WeightPairs *packed = LOADER_KEEP(compiler->loader, WeightPairs, n_quads * n / 2);
    for (int c = 0; c < layer->output.n; c++)
        for (int tap = 0; tap < n_taps; tap++) {
            int k = c / NN_QUAD * n + place_of(tap, n_taps);
            packed[k / 2][c % NN_QUAD][k % 2] = (int8_t)*weights_of(layer, c, tap);
        }
    NnRescale *rescales = LOADER_KEEP(compiler->loader, NnRescale, n_quads);
    for (int q = 0; q < n_quads; q++)
        find_rescale(layer, q, &rescales[q]);

    Step *step = compiler_add_step(compiler, layer, NN_DEPTHWISE_UINT8, 0, n_quads);
    step->operation.rescales = rescales;
    step->sources = sources;
    step->n_sources = n_quads * n;
    step->operation.n_inputs = n;
    step->operation.weights = packed;
}

void compile_conv(Compiler *compiler, Layer *layer)
{
    Channels x = layer->operands[0];
    bool integer = conv_is_integer(layer);
    bool depthwise = layer->filter.groups == x.n && layer->output.n == x.n && x.n > 1;
    const int *float_planes = integer ? NULL : compiler_float_planes(compiler, x);
    compiler_add_planes(compiler, layer);
    if (integer)
        absorb_input_code(compiler, layer);

    if (depthwise && !integer) {
        pack_depthwise_float(compiler, layer, float_planes);
    } else if (depthwise && suits_depthwise_uint8(layer)) {
        pack_depthwise_uint8(compiler, layer);
    } else {
        /* With groups, each quad runs as a dense convolution over the inputs that it reads. */
        int n_quads = count_quads(layer->output.n), length = layer->filter.groups > 1 ? 1 : n_quads;
        for (int q = 0; q < n_quads; q += length) {
            Part part = make_part(layer, q, length);
            if (integer)
                pack_uint8(compiler, &part);
            else
                pack_float(compiler, &part, float_planes);
        }
    }
}
