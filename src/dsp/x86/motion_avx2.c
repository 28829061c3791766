#define VECTOR_BYTES 32
#include "dsp/x86/motion_x86.h"

static inline Register add_pairs(Register bytes)
{
    return _mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1));
}

void motion_halve_avx2(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x += 16, in += 32) {
        Register sums = _mm256_add_epi16(add_pairs(load(in)), add_pairs(load(in + stride)));
        store_strips(out + x, 8, round_shift(sums, 2));
    }
}

void motion_halve_dark_avx2(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width)
{
    for (int x = 0; x < width; x += 16, in += 32) {
        Register darkest = _mm256_avg_epu8(load(in), load(in + stride));
        darkest = _mm256_min_epu8(darkest, _mm256_avg_epu8(load(in - 1), load(in + stride - 1)));
        darkest = _mm256_min_epu8(darkest, _mm256_avg_epu8(load(in + 1), load(in + stride + 1)));
        store_strips(out + x, 8, round_shift(add_pairs(darkest), 1));
    }
}

void motion_erode_avx2(uint8_t *out, const uint8_t *in, int width)
{
    for (int x = 0; x < width; x += 16) {
        __m128i darkest = _mm_set1_epi8(-1);
        for (int i = -2; i < 2; i++)
            darkest = _mm_min_epu8(darkest, load_lane(in + x + i));
        _mm_storeu_si128((__m128i *)(out + x), darkest);
    }
}

int motion_sad_avx2(const uint8_t *block, const uint8_t *reference, ptrdiff_t stride)
{
    Register sums = {0};
    for (int y = 0; y < MOTION_BLOCK; y += 2, block += 2 * stride, reference += 2 * stride)
        sums += _mm256_sad_epu8(load_rows(block, stride), load_rows(reference, stride));
    __m128i lane = fold_to_lane(sums);
    return _mm_cvtsi128_si32(_mm_add_epi32(lane, _mm_unpackhi_epi64(lane, lane)));
}

const MotionKernels motion_kernels_avx2 = MOTION_KERNEL_TABLE;
