/* The kernels of the search and the warp on Arm, compiled with and without dot products. */
#pragma once

#include <arm_neon.h>

#include "dsp/motion_kernels.h"

static void halve(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x += 8, in += 16) {
        uint16x8_t sums = vpadalq_u8(vpaddlq_u8(vld1q_u8(in)), vld1q_u8(in + stride));
        vst1_u8(out + x, vrshrn_n_u16(sums, 2));
    }
}

static inline uint8x16_t column_means(const uint8_t *p, ptrdiff_t stride)
{
    return vrhaddq_u8(vld1q_u8(p), vld1q_u8(p + stride));
}

static void halve_dark(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x += 8, in += 16) {
        uint8x16_t sides = vminq_u8(column_means(in - 1, stride), column_means(in + 1, stride));
        vst1_u8(out + x, vrshrn_n_u16(vpaddlq_u8(vminq_u8(sides, column_means(in, stride))), 1));
    }
}

static void erode(uint8_t *out, const uint8_t *in, int width)
{
    for (int x = 0; x < width; x += 16, in += 16)
        vst1q_u8(out + x, vminq_u8(vminq_u8(vld1q_u8(in - 2), vld1q_u8(in - 1)),
                                   vminq_u8(vld1q_u8(in), vld1q_u8(in + 1))));
}

static int sad(const uint8_t *block, const uint8_t *reference, ptrdiff_t stride)
{
    uint16x8_t even = vdupq_n_u16(0), odd = even;
    for (int y = 0; y < MOTION_BLOCK; y += 2, block += 2 * stride, reference += 2 * stride) {
        even = vpadalq_u8(even, vabdq_u8(vld1q_u8(block), vld1q_u8(reference)));
        odd = vpadalq_u8(odd, vabdq_u8(vld1q_u8(block + stride), vld1q_u8(reference + stride)));
    }
    return vaddvq_u16(vaddq_u16(even, odd));
}

/* a - b, saturated to signed bytes. */
static inline int8x16_t difference(const uint8_t *a, const uint8_t *b)
{
    const uint8x16_t top = vdupq_n_u8(128);
    return vqsubq_s8(vreinterpretq_s8_u8(veorq_u8(vld1q_u8(a), top)),
                     vreinterpretq_s8_u8(veorq_u8(vld1q_u8(b), top)));
}

static inline int8x16_t within(int8x16_t value, int8x16_t limit)
{
    return vmaxq_s8(vminq_s8(value, limit), vnegq_s8(limit));
}

static inline int8x16_t shared_gradient(const uint8_t *a, const uint8_t *b, ptrdiff_t step)
{
    int8x16_t first = difference(a + step, a - step), second = difference(b + step, b - step);
    int8x16_t negative = vminq_s8(vmaxq_s8(first, second), vdupq_n_s8(0));
    return vmaxq_s8(vmaxq_s8(vminq_s8(first, second), negative), vdupq_n_s8(-127));
}

static inline int32x4_t add_products(int32x4_t sums, int8x16_t a, int8x16_t b)
{
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sums, a, b);
#else
    return vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
#endif
}

static void moments(MotionMoments *sums, const uint8_t *a, const uint8_t *b, ptrdiff_t stride)
{
    int32x4_t xx = vdupq_n_s32(0), xy = xx, yy = xx, xe = xx, ye = xx;
    for (int y = 0; y < MOTION_BLOCK; y++, a += stride, b += stride) {
        int8x16_t gx = shared_gradient(a, b, 1), gy = shared_gradient(a, b, stride);
        int8x16_t explained =
            vqaddq_s8(vrhaddq_s8(vabsq_s8(gx), vabsq_s8(gy)), vdupq_n_s8(MOTION_NOISE));
        int8x16_t error = difference(a, b);
        int8x16_t kept = vreinterpretq_s8_u8(
            vcleq_u8(vreinterpretq_u8_s8(vabsq_s8(error)), vreinterpretq_u8_s8(explained)));
        gx = vandq_s8(gx, kept);
        gy = vandq_s8(gy, kept);
        xx = add_products(xx, gx, gx);
        xy = add_products(xy, gx, gy);
        yy = add_products(yy, gy, gy);
        xe = add_products(xe, gx, error);
        ye = add_products(ye, gy, error);
    }
    *sums = (MotionMoments){vaddvq_s32(xx), vaddvq_s32(xy), vaddvq_s32(yy), vaddvq_s32(xe),
                            vaddvq_s32(ye)};
}

/* The inner taps are never negative, and the outer ones never positive. */
static inline int16x8_t filter_row(const uint8_t *p, const uint8x8_t sizes[4])
{
    uint16x8_t sum = vmlal_u8(vmull_u8(vld1_u8(p), sizes[1]), vld1_u8(p + 1), sizes[2]);
    sum = vmlsl_u8(vmlsl_u8(sum, vld1_u8(p - 1), sizes[0]), vld1_u8(p + 2), sizes[3]);
    return vreinterpretq_s16_u16(sum);
}

static void predict(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                    int width, int height, int phase_x, int phase_y)
{
    uint8x8_t across[4];
    int16_t down[4];
    for (int i = 0; i < 4; i++) {
        across[i] = vreinterpret_u8_s8(vabs_s8(vdup_n_s8(motion_taps[phase_x][i])));
        down[i] = (int16_t)(motion_taps[phase_y][i] * 256);
    }
    for (int x = 0; x < width; x += 8) {
        const uint8_t *p = in + x;
        if (!phase_x && !phase_y) {
            for (int y = 0; y < height; y++, p += in_stride)
                vst1_u8(out + y * out_stride + x, vld1_u8(p));
            continue;
        }
        int16x8_t r0 = filter_row(p - in_stride, across), r1 = filter_row(p, across);
        int16x8_t r2 = filter_row(p + in_stride, across);
        for (int y = 0; y < height; y++, p += in_stride) {
            int16x8_t r3 = filter_row(p + 2 * in_stride, across);
            int16x8_t upper = vaddq_s16(vqrdmulhq_n_s16(r0, down[0]), vqrdmulhq_n_s16(r1, down[1]));
            int16x8_t lower = vaddq_s16(vqrdmulhq_n_s16(r2, down[2]), vqrdmulhq_n_s16(r3, down[3]));
            vst1_u8(out + y * out_stride + x, vqrshrun_n_s16(vaddq_s16(upper, lower), 5));
            r0 = r1, r1 = r2, r2 = r3;
        }
    }
}

static void mix(uint8_t *out, ptrdiff_t stride, const uint8_t *corners, const uint8_t *right,
                const uint8_t *bottom, int width, int height)
{
    const ptrdiff_t next = (ptrdiff_t)MOTION_BLOCK * MOTION_BLOCK;
    for (int x = 0; x < width; x += 8) {
        uint8x8_t far = vld1_u8(right + x), near = vsub_u8(vdup_n_u8(64), far);
        for (ptrdiff_t y = 0; y < height; y++) {
            const uint8_t *p = corners + y * MOTION_BLOCK + x;
            int16x8_t sides[2];
            for (int i = 0; i < 2; i++, p += 2 * next)
                sides[i] = vreinterpretq_s16_u16(
                    vmlal_u8(vmull_u8(vld1_u8(p), near), vld1_u8(p + next), far));
            int16x8_t step =
                vqrdmulhq_n_s16(vsubq_s16(sides[1], sides[0]), (int16_t)(bottom[y] * 512));
            vst1_u8(out + y * stride + x, vqrshrun_n_s16(vaddq_s16(sides[0], step), 6));
        }
    }
}

static inline uint8x16_t compand(const uint8_t *luma, const uint8_t *reference)
{
    int8x16_t value = difference(luma, reference);
    int8x16_t sum = vmlaq_s8(within(value, vdupq_n_s8(MOTION_CEILING)),
                             within(value, vdupq_n_s8(MOTION_KNEE)), vdupq_n_s8(3));
    return veorq_u8(vreinterpretq_u8_s8(sum), vdupq_n_u8(128));
}

static void differences(uint8_t *out, ptrdiff_t stride, const uint8_t *luma, const uint8_t *first,
                        const uint8_t *second, int width)
{
    int x = 0;
    for (; x + 16 <= width; x += 16) {
        uint8x16_t a = compand(luma + x, first + x), b = compand(luma + x, second + x);
        vst1q_u8(out + x, vld1q_u8(luma + x));
        vst1q_u8(out + stride + x, a);
        vst1q_u8(out + 2 * stride + x, b);
        vst1q_u8(out + 3 * stride + x, vminq_u8(a, b));
    }
    if (x < width)
        motion_kernels_c.differences(out + x, stride, luma + x, first + x, second + x, width - x);
}

#define MOTION_KERNEL_TABLE                                                                        \
    {                                                                                              \
        halve, halve_dark, erode, sad, moments, predict, mix, differences                          \
    }
