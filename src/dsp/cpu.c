#include "dsp/cpu.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

static const struct {
    const char *name;
    unsigned flags;
} caps[] = {
    {"c", 0},
    {"avx2", CPU_AVX2},
    {"avxvnni", CPU_AVX2 | CPU_AVX_VNNI},
    {"avx512", CPU_AVX2 | CPU_AVX_VNNI | CPU_AVX512_VNNI},
    {"neon", CPU_NEON},
    {"dotprod", CPU_NEON | CPU_NEON_DOTPROD},
};

static unsigned usable_flags;
static atomic_uint mask = ~0U;

static unsigned detect(void)
{
    unsigned flags = 0;
#if defined(__x86_64__)
    /* The builtin also asks whether the operating system saves the wide registers. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 0;
    flags = CPU_AVX2;

    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & (1U << 4)))
        flags |= CPU_AVX_VNNI; /* older clang's builtin lacks this one */
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vnni"))
        flags |= CPU_AVX512_VNNI;
#elif defined(__aarch64__)
    flags = CPU_NEON;
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        flags |= CPU_NEON_DOTPROD;
#endif
    return flags;
}

static unsigned allowed_by(const char *cap)
{
    if (!cap || !*cap)
        return ~0U;
    for (size_t i = 0; i < G_N_ELEMENTS(caps); i++)
        if (g_str_equal(cap, caps[i].name))
            return caps[i].flags;
    g_warning("Ignoring DERAIN_CPU=%s: use c, avx2, avxvnni, avx512, neon or dotprod", cap);
    return ~0U;
}

static void find_usable_flags(void)
{
    usable_flags = detect() & allowed_by(g_getenv("DERAIN_CPU"));
}

unsigned cpu_flags(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_usable_flags);
    return usable_flags & mask;
}

void cpu_set_mask(unsigned flags)
{
    mask = flags;
}
