#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "dsp/cpu.h"
#include "dsp/nn_strips.h"

#define ROUNDS 24
#define MAX_QUADS 10
#define CHANNELS (MAX_QUADS * NN_QUAD)
#define WIDTH (STRIP_BATCH * NN_BLOCK)
#define MARGIN (NN_BLOCK * NN_PIXEL_BYTES)
#define PITCH (WIDTH * NN_PIXEL_BYTES + 2 * MARGIN)
#define FIRST_RESIDUAL STRIP_MAX_PLANES
#define FIRST_RESULT (FIRST_RESIDUAL + MAX_QUADS)
#define PLANES (FIRST_RESULT + MAX_QUADS)

typedef uint8_t Canvas[WINOGRAD_INPUTS][PLANES][PITCH];

typedef struct {
    NnKernels kernels;
    NnOperation op; /* as NN_CONV_UINT8 takes it */
    int n_planes;
    int8_t weights[MAX_QUADS * 9 * STRIP_MAX_PLANES][NN_QUAD][NN_QUAD];
    float scale[CHANNELS], bias[CHANNELS], slope[CHANNELS];
    StripWeights terms[WINOGRAD_TERMS * MAX_QUADS * STRIP_MAX_PLANES];
    ptrdiff_t offsets[PLANES];
    StripBatch batch;
    void *workspace;
    _Alignas(64) Canvas canvas, expected;
} Call;

/* With `extreme` weights and pixels, the sums are as large as they can be. */
static void randomise(Call *call, int n_planes, int n_quads, int8_t extreme)
{
    check_fill(call->weights, sizeof call->weights);
    check_fill(call->canvas, sizeof call->canvas);
    if (extreme) {
        memset(call->weights, extreme, sizeof call->weights);
        memset(call->canvas, UINT8_MAX, sizeof call->canvas);
    }
    for (int c = 0; c < CHANNELS; c++) {
        call->scale[c] = check_random(-99, 99) / (extreme ? 3e7f : 4e4f * n_planes);
        call->bias[c] = check_random(1000, 1500) / 9.9f;
        call->slope[c] = check_random(-99, 99) / 77.0f;
    }
    call->n_planes = n_planes;
    call->op = (NnOperation){
        .n_quads = n_quads,
        .n_inputs = 9 * n_planes,
        .weights = call->weights,
        .residual_weights = check_random(0, 1) ? call->bias : NULL,
        .epilogue = {call->scale, call->bias, check_random(0, 1) ? call->slope : NULL, .knee = 128,
                     .to_uint8 = true},
    };
}

static void lay_out(Call *call)
{
    strip_transform_weights(call->weights, call->op.n_quads, call->n_planes, call->terms);
    ptrdiff_t *offset = call->offsets;
    for (int p = 0; p < call->n_planes; p++)
        *offset++ = (p - PLANES) * PITCH - NN_PIXEL_BYTES;
    for (int q = 0; q < call->op.n_quads && call->op.residual_weights; q++)
        *offset++ = (FIRST_RESIDUAL + q) * PITCH;
    for (int q = 0; q < call->op.n_quads; q++)
        *offset++ = (FIRST_RESULT + q) * PITCH;

    call->batch = (StripBatch){.stride = sizeof *call->canvas, .offsets = call->offsets};
    for (int i = 0; i < STRIP_BATCH; i++)
        call->batch.strips[STRIP_BATCH - 1 - i] =
            call->canvas[1][0] + MARGIN + i * NN_BLOCK * NN_PIXEL_BYTES;
}

static void run_reference(Call *call)
{
    NnKernels reference;
    nn_kernels_init(&reference, 0);
    memcpy(call->expected, call->canvas, sizeof call->canvas);
    for (int y = 1; y <= WINOGRAD_OUTPUTS; y++) {
        const uint8_t *in[9 * STRIP_MAX_PLANES + MAX_QUADS], **next = in;
        for (int tap = 0; tap < 9; tap++)
            for (int p = 0; p < call->n_planes; p++)
                *next++ =
                    call->canvas[y + tap / 3 - 1][p] + MARGIN + (tap % 3 - 1) * NN_PIXEL_BYTES;
        uint8_t *out[MAX_QUADS];
        for (int q = 0; q < MAX_QUADS; q++) {
            next[q] = call->canvas[y][FIRST_RESIDUAL + q] + MARGIN;
            out[q] = call->expected[y][FIRST_RESULT + q] + MARGIN;
        }
        reference.kernel[NN_CONV_UINT8](&call->op, in, out, WIDTH);
    }
}

static void run(void *context)
{
    Call *call = context;
    NnOperation op = call->op;
    op.n_inputs = call->n_planes;
    op.weights = call->terms;
    call->kernels.conv_strips(&op, &call->batch, call->workspace);
}

static void check(const char *name, Call *call)
{
    NnOperation largest = {.n_quads = MAX_QUADS, .n_inputs = STRIP_MAX_PLANES};
    call->workspace = aligned_alloc(64, strip_workspace_size(&largest));
    bool passed = true;
    for (int round = 0; round < ROUNDS; round++) {
        if (round < 2)
            randomise(call, STRIP_MAX_PLANES, MAX_QUADS, round ? INT8_MAX : INT8_MIN);
        else
            randomise(call, check_random(1, STRIP_MAX_PLANES), check_random(1, 3), 0);
        lay_out(call);
        run_reference(call);
        run(call);
        passed &= memcmp(call->canvas, call->expected, sizeof call->canvas) == 0;
    }
    check_report(name, passed);

    randomise(call, MAX_QUADS, MAX_QUADS, 0);
    lay_out(call);
    check_time(name, run, call, 9.0 * WIDTH * WINOGRAD_OUTPUTS * CHANNELS * CHANNELS);
    free(call->workspace);
}

void check_strip_kernel(unsigned flags)
{
    static Call call;
    nn_kernels_init(&call.kernels, flags);
    if (call.kernels.conv_strips)
        check("conv_strips", &call);
#ifdef HAVE_SIMDE
    nn_kernels_init_avx_vnni_simde(&call.kernels);
    if (flags == CPU_AVX2)
        check("conv_strips_avx_vnni_through_simde", &call);
#endif
}
