/* The kernels of the search and the warp on x86, written once. The includer sets VECTOR_BYTES, and
 * DOT_PRODUCT if the instruction set has VNNI. */
#pragma once

#include <immintrin.h>
#include <string.h>

#include "dsp/motion_kernels.h"

#define LANES (VECTOR_BYTES / 16) /* of 128 bits */
#define STRIP (4 * LANES)         /* pixels: a vector has two rows of them, in 16 bits */

static inline __m128i load_lane(const uint8_t *p)
{
    return _mm_loadu_si128((const __m128i *)p);
}

static inline __m256i load_two_lanes(const uint8_t *p)
{
    return _mm256_loadu_si256((const __m256i *)p);
}

#if VECTOR_BYTES == 64
#define MM(name) _mm512_##name
#define REPEAT_LANE(v) _mm512_broadcast_i32x4(v)
typedef __m512i Register;

static inline Register load_rows(const uint8_t *p, ptrdiff_t apart)
{
    Register rows = _mm512_castsi128_si512(load_lane(p));
    rows = _mm512_inserti32x4(rows, load_lane(p + apart), 1);
    rows = _mm512_inserti32x4(rows, load_lane(p + 2 * apart), 2);
    return _mm512_inserti32x4(rows, load_lane(p + 3 * apart), 3);
}

/* Each lane starts with the eight pixels that it stands for, and has the next eight too. */
static inline Register load_strips(const uint8_t *p, ptrdiff_t apart)
{
    Register rows =
        _mm512_inserti64x4(_mm512_castsi256_si512(load_two_lanes(p)), load_two_lanes(p + apart), 1);
    return _mm512_permutex_epi64(rows, _MM_SHUFFLE(2, 1, 1, 0));
}

static inline void store_strips(uint8_t *p, ptrdiff_t apart, Register words)
{
    Register bytes = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 0, 0, 0, 0),
                                              _mm512_packus_epi16(words, words));
    _mm256_storeu2_m128i((__m128i *)(p + apart), (__m128i *)p, _mm512_castsi512_si256(bytes));
}

/* The strip at x of two rows of 16 pixels, each pixel of `a` beside that of `b`. */
static inline Register interleave(__m256i a, __m256i b, __attribute__((unused)) int x)
{
    return _mm512_cvtepu8_epi16(a) | _mm512_slli_epi16(_mm512_cvtepu8_epi16(b), 8);
}

static inline Register repeat_for_strips(int16_t upper, int16_t lower)
{
    return _mm512_inserti64x4(_mm512_set1_epi16(upper), _mm256_set1_epi16(lower), 1);
}

static inline Register with_sign(Register values, Register signs)
{
    return _mm512_mask_sub_epi8(values, _mm512_movepi8_mask(signs), (Register){0}, values);
}

static inline __m256i fold(Register sums)
{
    return _mm256_add_epi32(_mm512_castsi512_si256(sums), _mm512_extracti64x4_epi64(sums, 1));
}
#else
#define MM(name) _mm256_##name
#define REPEAT_LANE(v) _mm256_broadcastsi128_si256(v)
typedef __m256i Register;

static inline Register load_rows(const uint8_t *p, ptrdiff_t apart)
{
    return _mm256_setr_m128i(load_lane(p), load_lane(p + apart));
}

static inline Register load_strips(const uint8_t *p, ptrdiff_t apart)
{
    return load_rows(p, apart);
}

static inline void store_strips(uint8_t *p, ptrdiff_t apart, Register words)
{
    Register bytes = _mm256_packus_epi16(words, words);
    _mm_storel_epi64((__m128i *)p, _mm256_castsi256_si128(bytes));
    _mm_storel_epi64((__m128i *)(p + apart), _mm256_extracti128_si256(bytes, 1));
}

static inline Register interleave(__m256i a, __m256i b, int x)
{
    return x ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b);
}

static inline Register repeat_for_strips(int16_t upper, int16_t lower)
{
    return _mm256_setr_m128i(_mm_set1_epi16(upper), _mm_set1_epi16(lower));
}

static inline Register with_sign(Register values, Register signs)
{
    return _mm256_sign_epi8(values, signs);
}

static inline __m256i fold(Register sums)
{
    return sums;
}
#endif

typedef uint8_t Bytes __attribute__((vector_size(VECTOR_BYTES)));

static inline Register load(const uint8_t *p)
{
    Register value;
    memcpy(&value, p, sizeof value);
    return value;
}

static inline void store(uint8_t *p, Register value)
{
    memcpy(p, &value, sizeof value);
}

/* Divides by 2^bits, rounding. */
static inline Register round_shift(Register words, int bits)
{
    return MM(mulhrs_epi16)(words, MM(set1_epi16)((int16_t)(1 << (15 - bits))));
}

static inline Register to_signed(Register bytes)
{
    return bytes ^ MM(set1_epi8)(-128);
}

static inline Register within(Register value, int8_t limit)
{
    return MM(max_epi8)(MM(min_epi8)(value, MM(set1_epi8)(limit)), MM(set1_epi8)((char)-limit));
}

static inline __m128i fold_to_lane(__m256i sums)
{
    return _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

/* A row from each of the block's LANES parts, less 128. */
static inline Register load_parts(const uint8_t *p, ptrdiff_t stride)
{
    return to_signed(load_rows(p, MOTION_BLOCK / LANES * stride));
}

static inline Register gradient_across(const uint8_t *p, ptrdiff_t stride)
{
    return MM(subs_epi8)(load_parts(p + 1, stride), load_parts(p - 1, stride));
}

static inline Register shared_gradient(Register first, Register second)
{
    Register negative = MM(min_epi8)(MM(max_epi8)(first, second), (Register){0});
    return MM(max_epi8)(MM(max_epi8)(MM(min_epi8)(first, second), negative), MM(set1_epi8)(-127));
}

static inline Register add_products(Register sums, Register sizes, Register values)
{
#ifdef DOT_PRODUCT
    return DOT_PRODUCT(sums, sizes, values);
#else
    return MM(add_epi32)(sums, MM(madd_epi16)(MM(maddubs_epi16)(sizes, values), MM(set1_epi16)(1)));
#endif
}

static void moments(MotionMoments *sums, const uint8_t *a, const uint8_t *b, ptrdiff_t stride)
{
    Register xx = {0}, xy = {0}, yy = {0}, xe = {0}, ye = {0};
    Register a_above = load_parts(a - stride, stride), a_here = load_parts(a, stride);
    Register b_above = load_parts(b - stride, stride), b_here = load_parts(b, stride);

    for (int y = 0; y < MOTION_BLOCK / LANES; y++, a += stride, b += stride) {
        Register a_below = load_parts(a + stride, stride), b_below = load_parts(b + stride, stride);
        Register gx = shared_gradient(gradient_across(a, stride), gradient_across(b, stride));
        Register gy =
            shared_gradient(MM(subs_epi8)(a_below, a_above), MM(subs_epi8)(b_below, b_above));
        Register size_x = MM(abs_epi8)(gx), size_y = MM(abs_epi8)(gy);
        Register explained =
            MM(adds_epi8)(MM(avg_epu8)(size_x, size_y), MM(set1_epi8)(MOTION_NOISE));
        Register error = MM(subs_epi8)(a_here, b_here);
        Register kept = (Register)((Bytes)MM(abs_epi8)(error) <= (Bytes)explained);
        size_x &= kept;
        size_y &= kept;

        xx = add_products(xx, size_x, size_x);
        xy = add_products(xy, size_x, with_sign(gy, gx));
        yy = add_products(yy, size_y, size_y);
        xe = add_products(xe, size_x, with_sign(error, gx));
        ye = add_products(ye, size_y, with_sign(error, gy));
        a_above = a_here, a_here = a_below;
        b_above = b_here, b_here = b_below;
    }
    __v4si four = (__v4si)fold_to_lane(_mm256_hadd_epi32(_mm256_hadd_epi32(fold(xx), fold(xy)),
                                                         _mm256_hadd_epi32(fold(yy), fold(xe))));
    __v4si last = (__v4si)fold_to_lane(fold(ye));
    *sums =
        (MotionMoments){four[0], four[1], four[2], four[3], last[0] + last[1] + last[2] + last[3]};
}

static inline Register tap_pair(const int8_t *taps)
{
    int16_t pair;
    memcpy(&pair, taps, sizeof pair);
    return MM(set1_epi16)(pair);
}

static inline Register filter_row(const uint8_t *p, ptrdiff_t apart, Register left, Register right)
{
    const Register pairs =
        REPEAT_LANE(_mm_setr_epi8(0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8));
    Register pixels = load_strips(p - 1, apart);
    Register later = MM(shuffle_epi8)(pixels, MM(add_epi8)(pairs, MM(set1_epi8)(2)));
    return MM(add_epi16)(MM(maddubs_epi16)(MM(shuffle_epi8)(pixels, pairs), left),
                         MM(maddubs_epi16)(later, right));
}

/* The upper and the lower half of a strip go side by side. */
static void predict(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                    int width, int height, int phase_x, int phase_y)
{
    if (!phase_x && !phase_y) {
        for (int y = 0; y < height; y++, out += out_stride, in += in_stride) {
            memcpy(out, in, 8);
            memcpy(out + width - 8, in + width - 8, 8);
        }
        return;
    }
    if (LANES > 2 && width < STRIP) {
        motion_kernels_avx2.predict(out, out_stride, in, in_stride, width, height, phase_x,
                                    phase_y);
        return;
    }
    Register left = tap_pair(motion_taps[phase_x]), right = tap_pair(motion_taps[phase_x] + 2);
    Register down[4];
    for (int i = 0; i < 4; i++)
        down[i] = MM(slli_epi16)(MM(set1_epi8)(motion_taps[phase_y][i]), 8);
    ptrdiff_t apart = height / 2 * in_stride;

    for (int x = 0; x < width; x += STRIP) {
        const uint8_t *p = in + x;
        Register r0 = filter_row(p - in_stride, apart, left, right);
        Register r1 = filter_row(p, apart, left, right);
        Register r2 = filter_row(p + in_stride, apart, left, right);
        for (int y = 0; y < height / 2; y++, p += in_stride) {
            Register r3 = filter_row(p + 2 * in_stride, apart, left, right);
            Register sum = MM(add_epi16)(
                MM(add_epi16)(MM(mulhrs_epi16)(r0, down[0]), MM(mulhrs_epi16)(r1, down[1])),
                MM(add_epi16)(MM(mulhrs_epi16)(r2, down[2]), MM(mulhrs_epi16)(r3, down[3])));
            store_strips(out + y * out_stride + x, height / 2 * out_stride, round_shift(sum, 5));
            r0 = r1, r1 = r2, r2 = r3;
        }
    }
}

static void mix(uint8_t *out, ptrdiff_t stride, const uint8_t *corners, const uint8_t *right,
                const uint8_t *bottom, int width, int height)
{
    if (LANES > 2 && width < STRIP) {
        motion_kernels_avx2.mix(out, stride, corners, right, bottom, width, height);
        return;
    }
    const ptrdiff_t next = (ptrdiff_t)MOTION_BLOCK * MOTION_BLOCK;
    for (int x = 0; x < width; x += STRIP) {
        __m256i far = _mm256_broadcastsi128_si256(load_lane(right));
        Register weights = interleave(_mm256_sub_epi8(_mm256_set1_epi8(64), far), far, x);
        for (ptrdiff_t y = 0; y < height; y += 2) {
            const uint8_t *p = corners + y * MOTION_BLOCK;
            Register sides[2];
            for (int i = 0; i < 2; i++, p += 2 * next) {
                Register pairs = interleave(load_two_lanes(p), load_two_lanes(p + next), x);
                sides[i] = MM(maddubs_epi16)(pairs, weights);
            }
            Register down =
                repeat_for_strips((int16_t)(bottom[y] << 9), (int16_t)(bottom[y + 1] << 9));
            Register step = MM(mulhrs_epi16)(MM(sub_epi16)(sides[1], sides[0]), down);
            store_strips(out + y * stride + x, stride,
                         round_shift(MM(add_epi16)(sides[0], step), 6));
        }
    }
}

static inline Register compand(Register luma, const uint8_t *reference)
{
    Register difference = MM(subs_epi8)(to_signed(luma), to_signed(load(reference)));
    Register fine = within(difference, MOTION_KNEE), coarse = within(difference, MOTION_CEILING);
    return to_signed(MM(add_epi8)(MM(add_epi8)(fine, fine), MM(add_epi8)(fine, coarse)));
}

static void differences(uint8_t *out, ptrdiff_t stride, const uint8_t *luma, const uint8_t *first,
                        const uint8_t *second, int width)
{
    int x = 0;
    for (; x + VECTOR_BYTES <= width; x += VECTOR_BYTES) {
        Register pixels = load(luma + x);
        Register a = compand(pixels, first + x), b = compand(pixels, second + x);
        store(out + x, pixels);
        store(out + stride + x, a);
        store(out + 2 * stride + x, b);
        store(out + 3 * stride + x, MM(min_epu8)(a, b));
    }
    const MotionKernels *narrower = LANES > 2 ? &motion_kernels_avx2 : &motion_kernels_c;
    if (x < width)
        narrower->differences(out + x, stride, luma + x, first + x, second + x, width - x);
}

/* Loads limit these, so wider vectors gain nothing. */
int motion_sad_avx2(const uint8_t *block, const uint8_t *reference, ptrdiff_t stride);
void motion_halve_avx2(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width);
void motion_halve_dark_avx2(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width);
void motion_erode_avx2(uint8_t *out, const uint8_t *in, int width);

#define MOTION_KERNEL_TABLE                                                                        \
    {                                                                                              \
        motion_halve_avx2, motion_halve_dark_avx2, motion_erode_avx2, motion_sad_avx2, moments,    \
            predict, mix, differences                                                              \
    }
