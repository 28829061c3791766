/* Usage: check-kernels [--bench [PART_OF_A_KERNEL_NAME]]. Prints TAP. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "check.h"
#include "dsp/cpu.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TIMING_ROUNDS 40
#define ROUND_SECONDS 0.0005

static void (*const families[])(unsigned flags) = {
    check_nn_kernels,
    check_winograd_kernels,
    check_strip_kernel,
    check_motion_kernels,
};

static const struct {
    const char *name;
    unsigned flags;
} instruction_sets[] = {
    {"avx2", CPU_AVX2},
    {"avx-vnni", CPU_AVX2 | CPU_AVX_VNNI},
    {"avx512-vnni", CPU_AVX2 | CPU_AVX512_VNNI},
    {"neon", CPU_NEON},
    {"neon-dotprod", CPU_NEON | CPU_NEON_DOTPROD},
};

static struct {
    const char *instruction_set;
    const char *timed; /* NULL for no kernel */
    uint64_t random;
    int n_reports, n_failures;
} state;

int check_random(int low, int high)
{
    state.random = state.random * 6364136223846793005u + 1442695040888963407u;
    if (state.random >> 62 == 0)
        return state.random >> 61 ? low : high;
    return (int)(low + (uint32_t)(state.random >> 28) % ((int64_t)high - low + 1));
}

void check_fill(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = check_random(0, 255);
}

void check_report(const char *kernel, bool passed)
{
    printf("%s %d %s/%s\n", passed ? "ok" : "not ok", ++state.n_reports, state.instruction_set,
           kernel);
    state.n_failures += !passed;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* The best of many short rounds, as other programs can only slow one down. */
void check_time(const char *kernel, void (*call)(void *), void *context, double work)
{
    if (!state.timed || !strstr(kernel, state.timed))
        return;
    double best = 0;
    for (int round = 0; round < TIMING_ROUNDS; round++) {
        double start = now(), elapsed;
        int calls = 0;
        do {
            for (int i = 0; i < 8; i++, calls++)
                call(context);
            elapsed = now() - start;
        } while (elapsed < ROUND_SECONDS);
        if (calls / elapsed > best)
            best = calls / elapsed;
    }
    printf("# %-12s %-28s %10.0f ns %8.2f G/s\n", state.instruction_set, kernel, 1e9 / best,
           work * best * 1e-9);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--bench") == 0)
        state.timed = argc > 2 ? argv[2] : "";

    unsigned available = cpu_flags();
    for (size_t i = 0; i < COUNT(instruction_sets); i++) {
        unsigned flags = instruction_sets[i].flags;
        state.instruction_set = instruction_sets[i].name;
        if ((available & flags) != flags) {
            printf("ok %d %s # SKIP this CPU cannot run it\n", ++state.n_reports,
                   state.instruction_set);
            continue;
        }
        for (size_t f = 0; f < COUNT(families); f++) {
            state.random = 1;
            cpu_set_mask(flags);
            families[f](flags);
        }
    }
    printf("1..%d\n", state.n_reports);
    return state.n_failures > 0;
}
