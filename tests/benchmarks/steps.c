/* Times each step of a frame through the C API, and prints the medians in milliseconds as JSON. */
#include "../library/clip.h"
#include "video/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#define DISTINCT_FRAMES 12 /* played forwards and backwards */
#define WARM_UP_FRAMES 10

static struct {
    int width, height, frames, threads, stages, lookahead;
    char *format, *network, *input;
    gboolean dry, half_size, no_detail;
} options = {.width = 1920, .height = 1080, .frames = 300, .lookahead = 1};

static const GOptionEntry entries[] = {
    {"width", 0, 0, G_OPTION_ARG_INT, &options.width, "Default 1920", "N"},
    {"height", 0, 0, G_OPTION_ARG_INT, &options.height, "Default 1080", "N"},
    {"format", 0, 0, G_OPTION_ARG_STRING, &options.format, "Default I420", "NAME"},
    {"frames", 0, 0, G_OPTION_ARG_INT, &options.frames, "Default 300", "N"},
    {"input", 0, 0, G_OPTION_ARG_FILENAME, &options.input,
     "Raw planar 4:4:4 frames of that size, instead of a generated pan", "FILE"},
    {"dry", 0, 0, G_OPTION_ARG_NONE, &options.dry, "Generate no rain", NULL},
    {"network", 0, 0, G_OPTION_ARG_STRING, &options.network, "Default light", "light|full"},
    {"stages", 0, 0, G_OPTION_ARG_INT, &options.stages, "Default 0, the model's own", "N"},
    {"no-detail-recovery", 0, 0, G_OPTION_ARG_NONE, &options.no_detail, NULL, NULL},
    {"lookahead", 0, 0, G_OPTION_ARG_INT, &options.lookahead, "Default 1", "0|1"},
    {"half-size", 0, 0, G_OPTION_ARG_NONE, &options.half_size, NULL, NULL},
    {"threads", 0, 0, G_OPTION_ARG_INT, &options.threads, "Default 0, all", "N"},
    {0},
};

G_GNUC_NORETURN static void fail(const char *message)
{
    g_printerr("%s\n", message);
    exit(EXIT_FAILURE);
}

static DerainFormat find_format(const char *name)
{
    DerainFormat format = 0;
    while (format < DERAIN_FORMAT_COUNT && g_ascii_strcasecmp(format_get(format)->name, name) != 0)
        format++;
    return format;
}

static Clip *make_clip(DerainFormat format)
{
    double size = options.height / 360.0;
    if (!options.input)
        return clip_new_pan(format, options.width, options.height, DISTINCT_FRAMES,
                            (Rain){options.dry ? 0 : STEADY_RAIN.density / size / size, size, 0});

    Clip *clip = clip_new();
    g_autoptr(Scene) scene = scene_new(options.width, options.height, 0, 0, 0);
    FILE *file = fopen(options.input, "rb");
    for (int i = 0; i < DISTINCT_FRAMES; i++) {
        for (int p = 0; p < 3; p++)
            if (!file ||
                fread(scene->planes[p], (size_t)scene->width * scene->height, 1, file) != 1)
                fail("The input is missing, or has under " G_STRINGIFY(DISTINCT_FRAMES) " frames");
        clip_add(clip, format, scene);
    }
    fclose(file);
    return clip;
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double milliseconds(double *times, double quantile)
{
    qsort(times, options.frames, sizeof *times, compare);
    return 1e3 * times[(int)(options.frames * quantile)];
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        fail(error->message);
    if (options.frames < 1)
        fail("--frames must be 1 or more");

    DerainVideoInfo info = {find_format(options.format ? options.format : "I420"), options.width,
                            options.height, false};
    DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
    settings.network =
        g_strcmp0(options.network, "full") ? DERAIN_NETWORK_LIGHT : DERAIN_NETWORK_FULL;
    settings.stages = options.stages;
    settings.detail_recovery = !options.no_detail;
    settings.lookahead = options.lookahead;
    settings.half_size = options.half_size;
    settings.n_threads = options.threads;

    double start = seconds(CLOCK_MONOTONIC);
    DerainFilter *filter = derain_filter_new(&info, &error);
    if (!filter || !derain_filter_configure(filter, &settings, &error))
        fail(error->message);
    double first_frame = seconds(CLOCK_MONOTONIC) - start;

    g_autoptr(Clip) clip = make_clip(info.format);
    g_autoptr(Buffer) output = buffer_new(&info, 0);
    double memory_before = peak_megabytes();

    static const char *const names[] = {"copies", "alignment", "network", "blend", "cpu", "frame"};
    g_autofree double *times = g_new(double, G_N_ELEMENTS(names) * options.frames);
    int n_raining = 0;
    for (int i = 0; i < WARM_UP_FRAMES + options.frames; i++) {
        int phase = i % (2 * DISTINCT_FRAMES - 2), kept = i - WARM_UP_FRAMES;
        double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID), wall = seconds(CLOCK_MONOTONIC);
        DerainReport report = {0};
        derain_filter_push(filter,
                           &clip_frame(clip, MIN(phase, 2 * DISTINCT_FRAMES - 2 - phase))->frame);
        derain_filter_pull(filter, &output->frame, &report);
        wall = seconds(CLOCK_MONOTONIC) - wall;
        cpu = seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;

        first_frame += i <= options.lookahead ? wall : 0;
        DerainTimes steps = report.times;
        double measured[] = {steps.copies, steps.alignment, steps.network, steps.blend, cpu, wall};
        for (size_t n = 0; kept >= 0 && n < G_N_ELEMENTS(names); n++)
            times[n * options.frames + kept] = measured[n];
        n_raining += kept >= 0 && report.raining;
    }
    derain_filter_free(filter);

    printf("{");
    for (size_t n = 0; n < G_N_ELEMENTS(names); n++)
        printf("\"%s\": %.2f, ", names[n], milliseconds(times + n * options.frames, 0.5));
    printf("\"slowest_percent\": %.2f, \"first_frame\": %.2f, \"megabytes\": %.1f, "
           "\"raining\": %.2f}\n",
           milliseconds(times + (G_N_ELEMENTS(names) - 1) * options.frames, 0.99),
           1e3 * first_frame, peak_megabytes() - memory_before, (double)n_raining / options.frames);
    return 0;
}
