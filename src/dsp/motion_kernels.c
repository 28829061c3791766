#include "dsp/motion_kernels.h"

#include <stdlib.h>

#include "dsp/cpu.h"

/* Each phase sums to 64 and moves a ramp by exactly its sixteenths. The outer taps are those of a
 * cubic somewhat sharper than Catmull-Rom's. */
const int8_t motion_taps[16][4] = {
    {0, 64, 0, 0},    {-3, 66, 1, 0},   {-5, 65, 5, -1},  {-6, 63, 8, -1},
    {-7, 60, 13, -2}, {-7, 55, 19, -3}, {-7, 50, 25, -4}, {-7, 45, 31, -5},
    {-6, 38, 38, -6}, {-5, 31, 45, -7}, {-4, 25, 50, -7}, {-3, 19, 55, -7},
    {-2, 13, 60, -7}, {-1, 8, 63, -6},  {-1, 5, 65, -5},  {0, 1, 66, -3},
};

static int min(int a, int b)
{
    return a < b ? a : b;
}

static int max(int a, int b)
{
    return a > b ? a : b;
}

static int within(int value, int limit)
{
    return max(min(value, limit), -limit);
}

static void halve_c(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x++, in += 2)
        out[x] = (uint8_t)((in[0] + in[1] + in[stride] + in[stride + 1] + 2) >> 2);
}

static void halve_dark_c(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x++, in += 2) {
        int columns[4];
        for (int i = 0; i < 4; i++)
            columns[i] = (in[i - 1] + in[stride + i - 1] + 1) >> 1;
        /* The mean of two overlapping minima aliases less than one minimum would. */
        int middle = min(columns[1], columns[2]);
        out[x] = (uint8_t)((min(columns[0], middle) + min(middle, columns[3]) + 1) >> 1);
    }
}

static void erode_c(uint8_t *out, const uint8_t *in, int width)
{
    for (int x = 0; x < width; x++)
        out[x] = (uint8_t)min(min(in[x - 2], in[x - 1]), min(in[x], in[x + 1]));
}

static int sad_c(const uint8_t *block, const uint8_t *reference, ptrdiff_t stride)
{
    int sum = 0;
    for (int y = 0; y < MOTION_BLOCK; y++, block += stride, reference += stride)
        for (int x = 0; x < MOTION_BLOCK; x++)
            sum += abs(block[x] - reference[x]);
    return sum;
}

/* Only as much of a gradient as both pictures show: a streak is in one of them. */
static int shared_gradient(const uint8_t *a, const uint8_t *b, ptrdiff_t step)
{
    int first = a[step] - a[-step], second = b[step] - b[-step];
    return within(max(min(first, second), min(max(first, second), 0)), 127);
}

static void moments_c(MotionMoments *sums, const uint8_t *block, const uint8_t *reference,
                      ptrdiff_t stride)
{
    *sums = (MotionMoments){0};
    for (int y = 0; y < MOTION_BLOCK; y++, block += stride, reference += stride) {
        for (int x = 0; x < MOTION_BLOCK; x++) {
            int gx = shared_gradient(block + x, reference + x, 1);
            int gy = shared_gradient(block + x, reference + x, stride);
            /* A difference that a shift of one pixel cannot explain is something else. */
            int explained = min(((abs(gx) + abs(gy) + 1) >> 1) + MOTION_NOISE, 127);
            int error = max(min(block[x] - reference[x], 127), -128);
            if (abs(error) > explained)
                continue;
            sums->xx += gx * gx;
            sums->xy += gx * gy;
            sums->yy += gy * gy;
            sums->xe += gx * error;
            sums->ye += gy * error;
        }
    }
}

/* The rounding multiplication of 16-bit SIMD. */
static int multiply_q15(int a, int b)
{
    return (a * b + (1 << 14)) >> 15;
}

static void predict_c(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                      int width, int height, int phase_x, int phase_y)
{
    const int8_t *across = motion_taps[phase_x], *down = motion_taps[phase_y];
    int16_t rows[MOTION_BLOCK + 3][MOTION_BLOCK];
    for (int y = 0; y < height + 3; y++) {
        for (int x = 0; x < width; x++) {
            const uint8_t *p = in + (y - 1) * in_stride + x - 1;
            rows[y][x] = (int16_t)(p[0] * across[0] + p[1] * across[1] + p[2] * across[2] +
                                   p[3] * across[3]);
        }
    }
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int i = 0; i < 4; i++)
                sum += multiply_q15(rows[y + i][x], down[i] * 256);
            out[y * out_stride + x] = (uint8_t)min(max((sum + 16) >> 5, 0), 255);
        }
    }
}

static void mix_c(uint8_t *out, ptrdiff_t stride, const uint8_t *corners, const uint8_t *right,
                  const uint8_t *bottom, int width, int height)
{
    const ptrdiff_t next = (ptrdiff_t)MOTION_BLOCK * MOTION_BLOCK;
    for (int y = 0; y < height; y++, out += stride, corners += MOTION_BLOCK) {
        for (int x = 0; x < width; x++) {
            const uint8_t *p = corners + x;
            int upper = p[0] * (64 - right[x]) + p[next] * right[x];
            int lower = p[2 * next] * (64 - right[x]) + p[3 * next] * right[x];
            out[x] = (uint8_t)((upper + multiply_q15(lower - upper, bottom[y] * 512) + 32) >> 6);
        }
    }
}

static uint8_t compand(int difference)
{
    return (uint8_t)(128 + 3 * within(difference, MOTION_KNEE) +
                     within(difference, MOTION_CEILING));
}

static void differences_c(uint8_t *out, ptrdiff_t stride, const uint8_t *luma, const uint8_t *first,
                          const uint8_t *second, int width)
{
    for (int x = 0; x < width; x++) {
        uint8_t a = compand(luma[x] - first[x]), b = compand(luma[x] - second[x]);
        out[x] = luma[x];
        out[stride + x] = a;
        out[2 * stride + x] = b;
        out[3 * stride + x] = (uint8_t)min(a, b);
    }
}

const MotionKernels motion_kernels_c = {
    halve_c, halve_dark_c, erode_c, sad_c, moments_c, predict_c, mix_c, differences_c,
};

const MotionKernels *motion_kernels(void)
{
#if defined(__x86_64__)
    if (cpu_flags() & CPU_AVX512_VNNI)
        return &motion_kernels_avx512_vnni;
    if (cpu_flags() & CPU_AVX_VNNI)
        return &motion_kernels_avx_vnni;
    if (cpu_flags() & CPU_AVX2)
        return &motion_kernels_avx2;
#elif defined(__aarch64__)
    if (cpu_flags() & CPU_NEON_DOTPROD)
        return &motion_kernels_neon_dotprod;
    if (cpu_flags() & CPU_NEON)
        return &motion_kernels_neon;
#endif
    return &motion_kernels_c;
}
