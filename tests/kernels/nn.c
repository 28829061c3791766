#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "dsp/cpu.h"
#include "dsp/nn_kernels.h"

#define ROUNDS 60
#define MAX_QUADS 16
#define MAX_INPUTS 512
#define MAX_WIDTH 240
#define CHANNELS (MAX_QUADS * NN_QUAD)
#define ROW_BYTES ((MAX_WIDTH + 2 * NN_BLOCK) * NN_PIXEL_BYTES)
#define INPUT_ROWS 36
#define TAPS_5X5 26 /* padded */

/* For each kernel, the inputs and quads at which it is timed. */
static const struct {
    const char *name;
    NnKernelId id;
    int n_inputs, n_quads;
} cases[] = {
    {"conv_uint8_1x1", NN_CONV_UINT8, 16, 4},
    {"conv_uint8_3x3", NN_CONV_UINT8, 108, 12},
    {"depthwise_uint8_3x3", NN_DEPTHWISE_UINT8, 10, 4},
    {"depthwise_uint8_5x5", NN_DEPTHWISE_UINT8, TAPS_5X5, 4},
    {"multiply_add_uint8", NN_MULTIPLY_ADD_UINT8, 1, 4},
    {"gated_add_uint8", NN_GATED_ADD_UINT8, 1, 4},
    {"dequantize", NN_DEQUANTIZE, 1, 4},
    {"conv_float", NN_CONV_FLOAT, 192, 8},
    {"conv_float_fused", NN_CONV_FLOAT_FUSED, 192, 8},
    {"depthwise_float", NN_DEPTHWISE_FLOAT, 9, 4},
    {"identity", NN_IDENTITY, 1, 4},
    {"sigmoid", NN_SIGMOID, 1, 4},
    {"softmax", NN_SOFTMAX, 16, 4},
    {"spread_blocks", NN_SPREAD_BLOCKS, 1, 4},
    {"spread_one", NN_SPREAD_ONE, 1, 4},
    {"add", NN_ADD, 1, 4},
    {"subtract", NN_SUBTRACT, 1, 4},
    {"multiply", NN_MULTIPLY, 1, 4},
    {"sum_windows_uint8", NN_SUM_WINDOWS_UINT8, 1, 4},
    {"sum_windows_float", NN_SUM_WINDOWS_FLOAT, 1, 4},
};

#define N_CASES (sizeof cases / sizeof *cases)

typedef struct {
    NnKernelId id;
    NnKernel kernel;
    NnOperation op;
    int width;
    const uint8_t *in[MAX_INPUTS];
    uint8_t *out[CHANNELS];
    float scale[CHANNELS], bias[CHANNELS], slope[CHANNELS];
    int32_t weight_sums[CHANNELS];
    NnRescale rescales[MAX_QUADS];
    union {
        int8_t quads[MAX_QUADS * MAX_INPUTS][NN_QUAD][NN_QUAD];
        int8_t pairs[MAX_QUADS * MAX_INPUTS][NN_QUAD][2];
        float floats[CHANNELS * MAX_INPUTS];
        NnCode codes[CHANNELS];
        NnMultiplyAdd multiply_add;
    } weights;
} Call;

static _Alignas(64) uint8_t codes[INPUT_ROWS][ROW_BYTES];
static _Alignas(64) float floats[INPUT_ROWS][ROW_BYTES / sizeof(float)];
static _Alignas(64) uint8_t results[2][CHANNELS][ROW_BYTES];

/* Fused or not, products and sums of these are exact, so float kernels too must match exactly. */
static float random_sixteenths(int limit)
{
    return (float)check_random(-16 * limit, 16 * limit) / 16;
}

/* Spends the 128 that weights of either sign may sum to, often all of it. */
static int8_t bounded_weight(int spent[2], int sign)
{
    int weight = check_random(sign > 0 ? 0 : spent[0] - 128, sign < 0 ? 0 : 128 - spent[1]);
    weight = weight > INT8_MAX ? INT8_MAX : weight;
    spent[weight > 0] += abs(weight);
    return (int8_t)weight;
}

static void make_conv_weights(Call *call, bool bounded)
{
    const NnOperation *op = &call->op;
    for (int c = 0; c < op->n_quads * NN_QUAD; c++) {
        int spent[2][2], sign = check_random(-1, 1);
        call->weight_sums[c] = 0;
        for (int k = 0; k < op->n_inputs; k++) {
            int8_t *w = call->weights.quads[c / NN_QUAD * op->n_inputs + k][c % NN_QUAD];
            if (k % op->run == 0)
                memset(spent, 0, sizeof spent);
            for (int i = 0; i < NN_QUAD; i++) {
                w[i] = bounded ? bounded_weight(spent[i / 2], sign) : check_random(-128, 127);
                call->weight_sums[c] += w[i];
            }
        }
    }
}

static int16_t random_factor(void)
{
    return check_random(-INT16_MAX, INT16_MAX);
}

static void make_weights(Call *call, bool bounded)
{
    int n = call->op.n_inputs;
    if (call->id == NN_CONV_UINT8) {
        make_conv_weights(call, bounded);
        return;
    }
    if (call->id == NN_MULTIPLY_ADD_UINT8 || call->id == NN_GATED_ADD_UINT8) {
        call->weights.multiply_add = (NnMultiplyAdd){
            {check_random(0, 255), check_random(0, 255), check_random(0, 255)},
            random_factor(),
            random_factor(),
            random_factor(),
        };
        return;
    }
    for (int c = 0; c < call->op.n_quads * NN_QUAD; c++) {
        if (call->id == NN_DEPTHWISE_UINT8) {
            NnRescale *rescale = &call->rescales[c / NN_QUAD];
            rescale->factor[c % NN_QUAD] = random_factor();
            rescale->bias[c % NN_QUAD] = random_factor();
            rescale->shift = check_random(0, 7);
            int spent[2] = {0}, sign = check_random(-1, 1);
            for (int k = c / NN_QUAD * n; k < (c / NN_QUAD + 1) * n; k++)
                call->weights.pairs[k / 2][c % NN_QUAD][k % 2] = bounded_weight(spent, sign);
        } else if (call->id == NN_CONV_FLOAT || call->id == NN_CONV_FLOAT_FUSED ||
                   call->id == NN_DEPTHWISE_FLOAT) {
            for (int k = 0; k < n; k++)
                call->weights.floats[c * n + k] = random_sixteenths(2);
        } else {
            call->weights.codes[c] =
                (NnCode){check_random(0, 3), check_random(0, 255), check_random(1, 99) / 777.0f};
        }
    }
}

static void make_inputs(Call *call, int extreme, bool odd_taps)
{
    for (int row = 0; row < INPUT_ROWS; row++) {
        for (int i = 0; i < ROW_BYTES; i++)
            codes[row][i] = extreme ? 255 * (extreme > 0) : check_random(0, 255);
        for (size_t i = 0; i < ROW_BYTES / sizeof(float); i++)
            floats[row][i] = random_sixteenths(8) * (extreme ? 0x1p40f : 1);
    }
    if (call->id == NN_GATED_ADD_UINT8)
        for (int row = 0; row < INPUT_ROWS; row++)
            for (size_t i = 0; i < ROW_BYTES / sizeof(float); i++)
                floats[row][i] /= 7;
    bool coded = call->id == NN_MULTIPLY_ADD_UINT8 || call->id == NN_CONV_UINT8 ||
                 call->id == NN_DEPTHWISE_UINT8 || call->id == NN_DEQUANTIZE ||
                 call->id == NN_SUM_WINDOWS_UINT8;
    for (int k = 0; k < MAX_INPUTS; k++) {
        if (call->id == NN_GATED_ADD_UINT8)
            coded = k % (2 + NN_QUAD) < 2;
        const uint8_t *row = coded ? codes[k % INPUT_ROWS] : (uint8_t *)floats[k % INPUT_ROWS];
        call->in[k] = row + (NN_BLOCK + k / INPUT_ROWS % 3 - 1) * NN_PIXEL_BYTES;
        /* As the compiler pads an odd number of taps. */
        if (call->id == NN_DEPTHWISE_UINT8 && odd_taps && (k + 1) % call->op.n_inputs == 0)
            call->in[k] = call->in[k - 1];
    }
}

/* As the compiler lays out a 5x5's taps, away from the top and bottom. */
static void make_square_taps(Call *call)
{
    for (int q = 0; q < call->op.n_quads; q++) {
        const uint8_t **taps = call->in + q * TAPS_5X5;
        for (int y = 0; y < 5; y++)
            for (int x = 0; x < 5; x++)
                taps[nn_place_in_5x5(y, x)] =
                    codes[5 * q + y] + (NN_BLOCK + x - 2) * NN_PIXEL_BYTES;
        taps[TAPS_5X5 - 1] = taps[TAPS_5X5 - 2];
    }
}

static void make_epilogue(Call *call, bool to_uint8, bool leaky)
{
    bool sums = call->id == NN_CONV_UINT8;
    for (int c = 0; c < CHANNELS; c++) {
        call->scale[c] = random_sixteenths(30) / (sums ? 3001.0f : 1.1f);
        call->bias[c] = random_sixteenths(200);
        call->slope[c] = random_sixteenths(1) / 1.3f;
    }
    call->op.epilogue = (NnEpilogue){
        .scale = call->scale,
        .bias = call->bias,
        .slope = leaky ? call->slope : NULL,
        .knee = check_random(0, 255),
        .to_uint8 = to_uint8,
        .low = check_random(0, 1) ? -INFINITY : -100,
        .high = check_random(0, 1) ? INFINITY : 100,
    };
}

static void set_shape(Call *call, int n_inputs, int n_quads, int run, int width)
{
    call->op = (NnOperation){
        .n_quads = n_quads,
        .n_inputs = n_inputs,
        .weights = &call->weights,
        .weight_sums = call->weight_sums,
        .rescales = call->rescales,
        .run = run,
    };
    bool pools = call->id == NN_SUM_WINDOWS_UINT8 || call->id == NN_SUM_WINDOWS_FLOAT;
    call->width = pools ? width / NN_BLOCK : width;
}

static void run(void *context)
{
    Call *call = context;
    call->kernel(&call->op, call->in, call->out, call->width);
}

/* Whole rows are compared, so a store past the width shows. */
static bool matches_reference(Call *call, NnKernel kernel, NnKernel reference)
{
    for (int version = 0; version < 2; version++) {
        memset(results[version], 0x5a, sizeof results[version]);
        for (int row = 0; row < CHANNELS; row++)
            call->out[row] = results[version][row];
        call->kernel = version ? kernel : reference;
        run(call);
    }
    return memcmp(results[0], results[1], sizeof results[0]) == 0;
}

static void randomise(Call *call, int typical_inputs, bool bounded, int round)
{
    int n_quads = check_random(1, 3), n_inputs = check_random(1, typical_inputs);
    if (call->id == NN_DEPTHWISE_UINT8)
        n_inputs = round % 7 < 4 ? typical_inputs : n_inputs + n_inputs % 2;
    if (call->id == NN_SOFTMAX)
        n_inputs = n_quads * NN_QUAD - check_random(0, 3);
    set_shape(call, n_inputs, n_quads, 1 << check_random(0, 3), NN_BLOCK * (1 + round % 8));
    make_weights(call, bounded);
    make_inputs(call, round % 5 == 0 ? check_random(-1, 1) : 0, check_random(0, 1));
    if (n_inputs == TAPS_5X5 && call->id == NN_DEPTHWISE_UINT8 && round % 3)
        make_square_taps(call);
    make_epilogue(call, check_random(0, 1), check_random(0, 1));
    call->op.residual_weights = check_random(0, 1) ? call->bias : NULL;
}

static Call call;

static bool passes(const NnKernels *kernels, size_t index)
{
    NnKernels reference;
    nn_kernels_init(&reference, 0);
    call.id = cases[index].id;
    bool passed = true;
    for (int round = 0; round < ROUNDS; round++) {
        randomise(&call, cases[index].n_inputs, kernels->sums_in_16_bits, round);
        passed &= matches_reference(&call, kernels->kernel[call.id], reference.kernel[call.id]);
    }
    return passed;
}

static void check_emulated_avx_vnni(void)
{
#ifdef HAVE_SIMDE
    NnKernels kernels;
    nn_kernels_init_avx_vnni_simde(&kernels);
    bool passed = true;
    for (size_t i = 0; i < N_CASES; i++)
        if (cases[i].id == NN_CONV_UINT8 ||
            cases[i].id == NN_DEPTHWISE_UINT8) /* the rest are AVX2's */
            passed &= passes(&kernels, i);
    check_report("avx_vnni_through_simde", passed);
#else
    check_report("avx_vnni_through_simde # SKIP SIMDe is not installed", true);
#endif
}

void check_nn_kernels(unsigned flags)
{
    NnKernels kernels;
    nn_kernels_init(&kernels, flags);
    for (size_t i = 0; i < N_CASES; i++) {
        check_report(cases[i].name, passes(&kernels, i));

        set_shape(&call, cases[i].n_inputs, cases[i].n_quads, NN_LONGEST_RUN, MAX_WIDTH);
        make_weights(&call, true);
        make_inputs(&call, 0, true);
        if (cases[i].n_inputs == TAPS_5X5)
            make_square_taps(&call);
        make_epilogue(&call, strstr(cases[i].name, "uint8") != NULL, false);
        int per_input = call.id == NN_CONV_UINT8 ? NN_QUAD : 1; /* so that work is in MACs */
        check_time(cases[i].name, run, &call,
                   (double)MAX_WIDTH * cases[i].n_quads * NN_QUAD * cases[i].n_inputs * per_input);
    }
    if (flags == CPU_AVX2)
        check_emulated_avx_vnni();
}
