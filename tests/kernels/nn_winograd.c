#include "check.h"
#include "dsp/nn_kernels.h"

#define ROUNDS 12
#define MAX_SIDE (6 * NN_BLOCK)
#define SIZE (MAX_SIDE * MAX_SIDE)

typedef struct {
    const WinogradKernels *kernels;
    int height, depth, width;
    bool add;
    _Alignas(64) float a[SIZE], b[SIZE], result[SIZE];
} Call;

static void transpose(void *context)
{
    Call *call = context;
    const float *rows[MAX_SIDE];
    float *columns[MAX_SIDE];
    for (int i = 0; i < MAX_SIDE; i++) {
        rows[i] = call->a + i * MAX_SIDE;
        columns[i] = call->result + i * MAX_SIDE;
    }
    call->kernels->transpose(rows, columns, call->depth, call->width);
}

static void split(void *context)
{
    Call *call = context;
    WinogradPatch pixels = {call->a, 7 * MAX_SIDE, MAX_SIDE};
    call->kernels->split(pixels, call->result, MAX_SIDE, call->width);
}

static void multiply(void *context)
{
    Call *call = context;
    static const ptrdiff_t offsets[MAX_SIDE];
    const WinogradLines lines[] = {{call->a, offsets}, {call->b, offsets}};
    call->kernels->multiply(call->a, call->b, call->result, call->height, call->depth, call->width,
                            lines);
}

static void merge(void *context)
{
    Call *call = context;
    WinogradPatch pixels = {call->result, 7 * MAX_SIDE, MAX_SIDE};
    call->kernels->merge(pixels, call->a, MAX_SIDE, call->width, call->add);
}

/* Small integers make every sum exact, however it is rounded. */
static void randomise(Call *call)
{
    call->height = WINOGRAD_ROWS - check_random(0, 1);
    call->add = check_random(0, 1);
    call->depth = NN_BLOCK * check_random(1, MAX_SIDE / NN_BLOCK);
    call->width = NN_BLOCK * check_random(1, MAX_SIDE / NN_BLOCK);
    for (int i = 0; i < SIZE; i++) {
        call->a[i] = check_random(-99, 99);
        call->b[i] = check_random(-99, 99);
        call->result[i] = check_random(-99, 99);
    }
}

static void check(const char *name, void (*run)(void *), unsigned flags, double work)
{
    static Call call, reference;
    NnKernels kernels;
    nn_kernels_init(&kernels, flags);
    call.kernels = kernels.winograd;
    bool passed = true;
    for (int round = 0; round < ROUNDS; round++) {
        randomise(&call);
        reference = call;
        reference.kernels = &winograd_reference;
        run(&call);
        run(&reference);
        for (int i = 0; i < SIZE; i++)
            passed &= call.result[i] == reference.result[i];
    }
    check_report(name, passed);

    call.height = WINOGRAD_ROWS;
    call.depth = call.width = 64;
    check_time(name, run, &call, work);
}

void check_winograd_kernels(unsigned flags)
{
    check("winograd_transpose", transpose, flags, 64 * 64);
    check("winograd_split", split, flags, WINOGRAD_TERMS * 64);
    check("winograd_multiply", multiply, flags, WINOGRAD_ROWS * 64 * 64);
    check("winograd_merge", merge, flags, WINOGRAD_TERMS * 64);
}
