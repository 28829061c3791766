/* Prints as JSON the most billions of multiply-adds a second that one core does in registers, with
 * the instructions that the engine would pick. */
#include <stdio.h>
#include <time.h>

#include "dsp/cpu.h"

#define CHAINS 12 /* enough to hide any latency, and they fit AVX2's registers */
#define LOOPS 20000
#define ROUNDS 1000

/* Defines a loop of `step`, which adds `macs` products of x and w to `sum`. */
#define DEFINE_LOOP(name, features, Sum, Factor, step, macs)                                       \
    __attribute__((target(features))) static double name(void)                                     \
    {                                                                                              \
        Sum sums[CHAINS] = {0};                                                                    \
        Factor x = {0}, w = {0};                                                                   \
        for (int loop = 0; loop < LOOPS; loop++) {                                                 \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++)                              \
            {                                                                                      \
                Sum sum = sums[i];                                                                 \
                __asm__ volatile("" : REGISTER(x), REGISTER(w));                                   \
                sum = step;                                                                        \
                __asm__ volatile("" : REGISTER(sum));                                              \
                sums[i] = sum;                                                                     \
            }                                                                                      \
        }                                                                                          \
        return (double)LOOPS * CHAINS * (macs);                                                    \
    }

#if defined(__x86_64__)
#include <immintrin.h>
#define REGISTER "+v"
DEFINE_LOOP(float_avx2, "avx2,fma", __m256, __m256, _mm256_fmadd_ps(x, w, sum), 8)
DEFINE_LOOP(float_avx512, "avx512f", __m512, __m512, _mm512_fmadd_ps(x, w, sum), 16)
DEFINE_LOOP(int8_avx2, "avx2", __m256i, __m256i, _mm256_add_epi16(sum, _mm256_maddubs_epi16(x, w)),
            32)
DEFINE_LOOP(int8_avx_vnni, "avxvnni", __m256i, __m256i, _mm256_dpbusd_avx_epi32(sum, x, w), 32)
DEFINE_LOOP(int8_avx512, "avx512vnni", __m512i, __m512i, _mm512_dpbusd_epi32(sum, x, w), 64)
#elif defined(__aarch64__)
#include <arm_neon.h>
#define REGISTER "+w"
#ifdef __clang__
#define SIMD "neon"
#define DOTPROD "dotprod"
#else
#define SIMD "+simd"
#define DOTPROD "arch=armv8.2-a+dotprod"
#endif
/* Older clang declares vdotq_s32 only for a whole file. */
#define DOT(sum, x, w)                                                                             \
    ({                                                                                             \
        __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(x), "w"(w));                        \
        sum;                                                                                       \
    })
DEFINE_LOOP(float_neon, SIMD, float32x4_t, float32x4_t, vfmaq_f32(sum, x, w), 4)
DEFINE_LOOP(int8_neon, SIMD, int16x8_t, int8x8_t, vmlal_s8(sum, x, w), 8)
DEFINE_LOOP(int8_dotprod, DOTPROD, int32x4_t, int8x16_t, DOT(sum, x, w), 16)
#endif

/* Best first. */
static const struct {
    const char *name;
    unsigned flag;
    double (*floats)(void), (*integers)(void);
} sets[] = {
#if defined(__x86_64__)
    {"AVX-512 VNNI", CPU_AVX512_VNNI, float_avx512, int8_avx512},
    {"AVX-VNNI", CPU_AVX_VNNI, float_avx2, int8_avx_vnni},
    {"AVX2", CPU_AVX2, float_avx2, int8_avx2},
#elif defined(__aarch64__)
    {"NEON with dot products", CPU_NEON_DOTPROD, float_neon, int8_dotprod},
    {"NEON", CPU_NEON, float_neon, int8_neon},
#endif
    {0},
};

static double best_rate(double (*loop)(void))
{
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        double macs = loop();
        clock_gettime(CLOCK_MONOTONIC, &end);
        double rate = macs / ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec));
        best = rate > best ? rate : best;
    }
    return best;
}

int main(void)
{
    for (int i = 0; sets[i].name; i++) {
        if (cpu_flags() & sets[i].flag) {
            printf("{\"instructions\": \"%s\", \"float\": %.1f, \"int8\": %.1f}\n", sets[i].name,
                   best_rate(sets[i].floats), best_rate(sets[i].integers));
            return 0;
        }
    }
    fputs("The engine has no SIMD kernels for this CPU\n", stderr);
    return 1;
}
