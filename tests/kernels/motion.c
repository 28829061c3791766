#include <string.h>

#include "check.h"
#include "dsp/cpu.h"
#include "dsp/motion_kernels.h"

#define STRIDE ((ptrdiff_t)192)
#define ROWS 24
#define ROUNDS 500
#define BLOCK_PIXELS (MOTION_BLOCK * MOTION_BLOCK)

typedef struct {
    const MotionKernels *kernels;
    uint8_t a[ROWS * STRIDE], b[ROWS * STRIDE], weights[2][MOTION_BLOCK];
    int start, length, width, height, phase_x, phase_y;
    union {
        uint8_t pixels[MOTION_BLOCK * STRIDE];
        MotionMoments moments;
        int sum;
    } out;
} Case;

static void halve(void *context)
{
    Case *c = context;
    c->kernels->halve(c->out.pixels, c->a + c->start, STRIDE, c->length);
    memset(c->out.pixels + c->length, 0, 15); /* which it may write */
}

static void halve_dark(void *context)
{
    Case *c = context;
    c->kernels->halve_dark(c->out.pixels, c->a + c->start, STRIDE, c->length);
    memset(c->out.pixels + c->length, 0, 15);
}

static void erode(void *context)
{
    Case *c = context;
    c->kernels->erode(c->out.pixels, c->a + c->start, c->length);
    memset(c->out.pixels + c->length, 0, 15);
}

static void sad(void *context)
{
    Case *c = context;
    c->out.sum = c->kernels->sad(c->a + c->start, c->b + c->start, STRIDE);
}

static void moments(void *context)
{
    Case *c = context;
    c->kernels->moments(&c->out.moments, c->a + c->start, c->b + c->start, STRIDE);
}

static void predict(void *context)
{
    Case *c = context;
    c->kernels->predict(c->out.pixels, STRIDE, c->a + c->start, STRIDE, c->width, c->height,
                        c->phase_x, c->phase_y);
}

static void mix(void *context)
{
    Case *c = context;
    c->kernels->mix(c->out.pixels, STRIDE, c->a, c->weights[0], c->weights[1], c->width, c->height);
}

static void differences(void *context)
{
    Case *c = context;
    c->kernels->differences(c->out.pixels, STRIDE, c->a + c->start, c->b + c->start, c->b,
                            c->length);
}

static void draw(Case *c)
{
    memset(c, 0, sizeof *c);
    check_fill(c->a, sizeof c->a);
    /* Unrelated pictures saturate; similar ones reach the branches between. */
    int spread = check_random(0, 1) ? 255 : 20;
    for (size_t i = 0; i < sizeof c->b; i++)
        c->b[i] = (uint8_t)(c->a[i] + check_random(-spread, spread));
    for (int i = 0; i < 2 * MOTION_BLOCK; i++)
        c->weights[i / MOTION_BLOCK][i % MOTION_BLOCK] = (uint8_t)check_random(0, 63);
    c->start = STRIDE + check_random(1, 16);
    c->length = check_random(1, 70);
    c->width = 8 * check_random(1, 2);
    c->height = 2 * check_random(1, 8);
    c->phase_x = check_random(0, 15);
    c->phase_y = check_random(0, 15);
}

static Case expected, found;

static bool passes(const MotionKernels *kernels, void (*call)(void *))
{
    bool passed = kernels != &motion_kernels_c;
    for (int round = 0; round < ROUNDS; round++) {
        draw(&expected);
        found = expected;
        expected.kernels = &motion_kernels_c;
        found.kernels = kernels;
        call(&expected);
        call(&found);
        passed &= memcmp(expected.out.pixels, found.out.pixels, sizeof found.out.pixels) == 0;
    }
    return passed;
}

void check_motion_kernels(unsigned flags)
{
    static const struct {
        const char *name;
        void (*call)(void *);
        int pixels;
    } kernels[] = {
        {"halve", halve, 64},
        {"halve_dark", halve_dark, 64},
        {"erode", erode, 64},
        {"sad", sad, BLOCK_PIXELS},
        {"moments", moments, BLOCK_PIXELS},
        {"predict", predict, BLOCK_PIXELS},
        {"mix", mix, BLOCK_PIXELS},
        {"differences", differences, 64},
    };
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        check_report(kernels[k].name, passes(motion_kernels(), kernels[k].call));
        found.length = 64;
        found.width = found.height = MOTION_BLOCK;
        found.phase_x = 5;
        check_time(kernels[k].name, kernels[k].call, &found, kernels[k].pixels);
    }
#ifdef HAVE_SIMDE
    extern const MotionKernels motion_kernels_avx_vnni_simde;
    if (flags == CPU_AVX2) /* the other kernels are AVX2's */
        check_report("avx_vnni_moments_through_simde",
                     passes(&motion_kernels_avx_vnni_simde, moments));
#else
    (void)flags;
#endif
}
