#include <immintrin.h>
#include <string.h>

#include "dsp/motion_kernels.h"

static inline __m256i load(const uint8_t *p)
{
    return _mm256_loadu_si256((const __m256i *)p);
}

static inline void store(uint8_t *p, __m256i value)
{
    _mm256_storeu_si256((__m256i *)p, value);
}

static inline __m256i load_rows(const uint8_t *p, ptrdiff_t apart)
{
    return _mm256_loadu2_m128i((const __m128i *)(p + apart), (const __m128i *)p);
}

/* Each half's eight words, as bytes. */
static inline void store_rows(uint8_t *p, ptrdiff_t apart, __m256i words)
{
    __m256i bytes = _mm256_packus_epi16(words, words);
    _mm_storel_epi64((__m128i *)p, _mm256_castsi256_si128(bytes));
    _mm_storel_epi64((__m128i *)(p + apart), _mm256_extracti128_si256(bytes, 1));
}

/* Divides by 2^bits, rounding. */
static inline __m256i round_shift(__m256i words, int bits)
{
    return _mm256_mulhrs_epi16(words, _mm256_set1_epi16((int16_t)(1 << (15 - bits))));
}

static inline __m256i add_pairs(__m256i bytes)
{
    return _mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1));
}

static void halve_avx2(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x += 16, in += 32) {
        __m256i sums = _mm256_add_epi16(add_pairs(load(in)), add_pairs(load(in + stride)));
        store_rows(out + x, 8, round_shift(sums, 2));
    }
}

static void halve_dark_avx2(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x += 16, in += 32) {
        __m256i darkest = _mm256_avg_epu8(load(in), load(in + stride));
        darkest = _mm256_min_epu8(darkest, _mm256_avg_epu8(load(in - 1), load(in + stride - 1)));
        darkest = _mm256_min_epu8(darkest, _mm256_avg_epu8(load(in + 1), load(in + stride + 1)));
        store_rows(out + x, 8, round_shift(add_pairs(darkest), 1));
    }
}

static void erode_avx2(uint8_t *out, const uint8_t *in, int width)
{
    for (int x = 0; x < width; x += 16) {
        __m128i darkest = _mm_set1_epi8(-1);
        for (int i = -2; i < 2; i++)
            darkest = _mm_min_epu8(darkest, _mm_loadu_si128((const __m128i *)(in + x + i)));
        _mm_storeu_si128((__m128i *)(out + x), darkest);
    }
}

static int sad_avx2(const uint8_t *block, const uint8_t *reference, ptrdiff_t stride)
{
    __m256i sums = _mm256_setzero_si256();
    for (int y = 0; y < MOTION_BLOCK; y += 2, block += 2 * stride, reference += 2 * stride)
        sums = _mm256_add_epi32(
            sums, _mm256_sad_epu8(load_rows(block, stride), load_rows(reference, stride)));
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_unpackhi_epi64(half, half)));
}

static inline __m256i to_signed(__m256i bytes)
{
    return _mm256_xor_si256(bytes, _mm256_set1_epi8(-128));
}

/* A row of the block's upper half and one of its lower half, less 128. */
static inline __m256i load_halves(const uint8_t *p, ptrdiff_t stride)
{
    return to_signed(load_rows(p, MOTION_BLOCK / 2 * stride));
}

static inline __m256i within(__m256i value, __m256i limit)
{
    __m256i floor = _mm256_sub_epi8(_mm256_setzero_si256(), limit);
    return _mm256_max_epi8(_mm256_min_epi8(value, limit), floor);
}

static inline __m256i shared_gradient(__m256i first, __m256i second)
{
    __m256i negative = _mm256_min_epi8(_mm256_max_epi8(first, second), _mm256_setzero_si256());
    __m256i shared = _mm256_max_epi8(_mm256_min_epi8(first, second), negative);
    return _mm256_max_epi8(shared, _mm256_set1_epi8(-127));
}

static inline __m256i add_products(__m256i sums, __m256i magnitudes, __m256i values)
{
    __m256i pairs = _mm256_maddubs_epi16(magnitudes, values);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

static inline int32_t total(__m256i sums)
{
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    half = _mm_add_epi32(half, _mm_unpackhi_epi64(half, half));
    return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_srli_epi64(half, 32)));
}

static void moments_avx2(MotionMoments *sums, const uint8_t *a, const uint8_t *b, ptrdiff_t stride)
{
    __m256i xx = _mm256_setzero_si256(), xy = xx, yy = xx, xe = xx, ye = xx;
    __m256i a_above = load_halves(a - stride, stride), a_here = load_halves(a, stride);
    __m256i b_above = load_halves(b - stride, stride), b_here = load_halves(b, stride);

    for (int y = 0; y < MOTION_BLOCK / 2; y++, a += stride, b += stride) {
        __m256i a_below = load_halves(a + stride, stride),
                b_below = load_halves(b + stride, stride);
        __m256i gx = shared_gradient(
            _mm256_subs_epi8(load_halves(a + 1, stride), load_halves(a - 1, stride)),
            _mm256_subs_epi8(load_halves(b + 1, stride), load_halves(b - 1, stride)));
        __m256i gy =
            shared_gradient(_mm256_subs_epi8(a_below, a_above), _mm256_subs_epi8(b_below, b_above));
        __m256i size_x = _mm256_abs_epi8(gx), size_y = _mm256_abs_epi8(gy);
        __m256i explained =
            _mm256_adds_epi8(_mm256_avg_epu8(size_x, size_y), _mm256_set1_epi8(MOTION_NOISE));
        __m256i error = _mm256_subs_epi8(a_here, b_here);
        __m256i kept =
            _mm256_cmpeq_epi8(_mm256_max_epu8(_mm256_abs_epi8(error), explained), explained);
        size_x = _mm256_and_si256(size_x, kept);
        size_y = _mm256_and_si256(size_y, kept);

        xx = add_products(xx, size_x, size_x);
        xy = add_products(xy, size_x, _mm256_sign_epi8(gy, gx));
        yy = add_products(yy, size_y, size_y);
        xe = add_products(xe, size_x, _mm256_sign_epi8(error, gx));
        ye = add_products(ye, size_y, _mm256_sign_epi8(error, gy));
        a_above = a_here, a_here = a_below;
        b_above = b_here, b_here = b_below;
    }
    *sums = (MotionMoments){total(xx), total(xy), total(yy), total(xe), total(ye)};
}

static inline __m256i tap_pair(const int8_t *taps)
{
    int16_t pair;
    memcpy(&pair, taps, sizeof pair);
    return _mm256_set1_epi16(pair);
}

static inline __m256i filter_row(const uint8_t *p, ptrdiff_t apart, __m256i left, __m256i right)
{
    const __m256i pairs =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8));
    __m256i pixels = load_rows(p - 1, apart);
    __m256i later = _mm256_shuffle_epi8(pixels, _mm256_add_epi8(pairs, _mm256_set1_epi8(2)));
    return _mm256_add_epi16(_mm256_maddubs_epi16(_mm256_shuffle_epi8(pixels, pairs), left),
                            _mm256_maddubs_epi16(later, right));
}

/* In strips of eight columns, with the upper and lower half of a strip side by side. */
static void predict_avx2(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                         int width, int height, int phase_x, int phase_y)
{
    if (!phase_x && !phase_y) {
        for (int y = 0; y < height; y++, out += out_stride, in += in_stride) {
            memcpy(out, in, 8);
            memcpy(out + width - 8, in + width - 8, 8);
        }
        return;
    }
    __m256i left = tap_pair(motion_taps[phase_x]), right = tap_pair(motion_taps[phase_x] + 2);
    __m256i down[4];
    for (int i = 0; i < 4; i++)
        down[i] = _mm256_slli_epi16(_mm256_set1_epi8(motion_taps[phase_y][i]), 8);
    ptrdiff_t apart = height / 2 * in_stride;

    for (int x = 0; x < width; x += 8) {
        const uint8_t *p = in + x;
        __m256i r0 = filter_row(p - in_stride, apart, left, right);
        __m256i r1 = filter_row(p, apart, left, right);
        __m256i r2 = filter_row(p + in_stride, apart, left, right);
        for (int y = 0; y < height / 2; y++, p += in_stride) {
            __m256i r3 = filter_row(p + 2 * in_stride, apart, left, right);
            __m256i sum = _mm256_add_epi16(_mm256_add_epi16(_mm256_mulhrs_epi16(r0, down[0]),
                                                            _mm256_mulhrs_epi16(r1, down[1])),
                                           _mm256_add_epi16(_mm256_mulhrs_epi16(r2, down[2]),
                                                            _mm256_mulhrs_epi16(r3, down[3])));
            store_rows(out + y * out_stride + x, height / 2 * out_stride, round_shift(sum, 5));
            r0 = r1, r1 = r2, r2 = r3;
        }
    }
}

static void mix_avx2(uint8_t *out, ptrdiff_t stride, const uint8_t *corners, const uint8_t *right,
                     const uint8_t *bottom, int width, int height)
{
    const ptrdiff_t next = (ptrdiff_t)MOTION_BLOCK * MOTION_BLOCK;
    for (int x = 0; x < width; x += 8) {
        __m256i far = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(right + x)));
        __m256i weights = _mm256_unpacklo_epi8(_mm256_sub_epi8(_mm256_set1_epi8(64), far), far);
        for (ptrdiff_t y = 0; y < height; y += 2) {
            const uint8_t *p = corners + y * MOTION_BLOCK;
            __m256i sides[2];
            for (int i = 0; i < 2; i++, p += 2 * next) {
                __m256i pairs = x ? _mm256_unpackhi_epi8(load(p), load(p + next))
                                  : _mm256_unpacklo_epi8(load(p), load(p + next));
                sides[i] = _mm256_maddubs_epi16(pairs, weights);
            }
            __m256i down = _mm256_slli_epi16(_mm256_setr_m128i(_mm_set1_epi8((char)bottom[y]),
                                                               _mm_set1_epi8((char)bottom[y + 1])),
                                             9);
            __m256i step = _mm256_mulhrs_epi16(_mm256_sub_epi16(sides[1], sides[0]), down);
            store_rows(out + y * stride + x, stride,
                       round_shift(_mm256_add_epi16(sides[0], step), 6));
        }
    }
}

static inline __m256i compand(__m256i luma, const uint8_t *reference)
{
    __m256i difference = _mm256_subs_epi8(to_signed(luma), to_signed(load(reference)));
    __m256i fine = within(difference, _mm256_set1_epi8(MOTION_KNEE));
    __m256i coarse = within(difference, _mm256_set1_epi8(MOTION_CEILING));
    return to_signed(_mm256_add_epi8(_mm256_add_epi8(fine, fine), _mm256_add_epi8(fine, coarse)));
}

static void differences_avx2(uint8_t *out, ptrdiff_t stride, const uint8_t *luma,
                             const uint8_t *first, const uint8_t *second, int width)
{
    int x = 0;
    for (; x + 32 <= width; x += 32) {
        __m256i pixels = load(luma + x);
        __m256i a = compand(pixels, first + x), b = compand(pixels, second + x);
        store(out + x, pixels);
        store(out + stride + x, a);
        store(out + 2 * stride + x, b);
        store(out + 3 * stride + x, _mm256_min_epu8(a, b));
    }
    if (x < width)
        motion_kernels_c.differences(out + x, stride, luma + x, first + x, second + x, width - x);
}

const MotionKernels motion_kernels_avx2 = {
    halve_avx2,   halve_dark_avx2, erode_avx2, sad_avx2,
    moments_avx2, predict_avx2,    mix_avx2,   differences_avx2,
};
