#include "dsp/cpu.h"

unsigned cpu_flags(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? CPU_AVX2 : 0;
#else
    return 0;
#endif
}
