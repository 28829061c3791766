/* The engine as a command, for the Python tests and the benchmark. It reads the input's planes from
 * standard input and writes the output's planes, or with --seconds its timings as JSON. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "session.h"

static int width = 1, height = 1, threads;
static double seconds = -1;
static char *wanted_path;
static gboolean print_cost;

static const GOptionEntry options[] = {
    {"width", 0, 0, G_OPTION_ARG_INT, &width, "Of the input", "N"},
    {"height", 0, 0, G_OPTION_ARG_INT, &height, "Of the input", "N"},
    {"threads", 0, 0, G_OPTION_ARG_INT, &threads, "The most to use; 0 is all", "N"},
    {"wanted", 0, 0, G_OPTION_ARG_FILENAME, &wanted_path, "A byte for each window", "FILE"},
    {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &seconds, "Repeat the run for this long", "S"},
    {"cost", 0, 0, G_OPTION_ARG_NONE, &print_cost, "On failure, print CPU seconds and peak bytes",
     NULL},
    G_OPTION_ENTRY_NULL,
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* getrusage would count the memory of the process that forked this one. */
static double peak_bytes(void)
{
    g_autofree char *status = NULL;
    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    return g_ascii_strtod(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL) * 1024;
}

static void time_runs(const Session *session, const uint8_t *wanted, double load, double plan)
{
    printf("{\"load\": %.6f, \"plan\": %.6f, \"runs\": [", load, plan);
    session_run(session, wanted, threads); /* untimed, as a peer's first run is */
    double first = now();
    for (;;) {
        double start = now();
        session_run(session, wanted, threads);
        double end = now();
        printf("%.6f", end - start);
        if (end - first >= seconds)
            break;
        printf(", ");
    }
    printf("], \"peak_bytes\": %.0f}\n", peak_bytes());
}

static bool run(const char *path, const char *output, GError **error)
{
    double start = now();
    g_autoptr(NnModel) model = load_model(path, error);
    double loaded = now();
    g_autoptr(Session) session = model ? session_new(model, output, width, height, error) : NULL;
    double planned = now();
    g_autofree char *wanted = NULL;
    if (!session || (wanted_path && !g_file_get_contents(wanted_path, &wanted, NULL, error)))
        return false;
    if (fread(session->input.data, session->input_size, 1, stdin) != 1) {
        g_set_error(error, NN_ERROR, 0, "the input is short of %zu bytes", session->input_size);
        return false;
    }
    if (seconds >= 0) {
        time_runs(session, (uint8_t *)wanted, loaded - start, planned - loaded);
    } else {
        session_run(session, (uint8_t *)wanted, threads);
        fwrite(session->output.data, session->output_size, 1, stdout);
    }
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL OUTPUT");
    g_option_context_add_main_entries(context, options, NULL);
    if (g_option_context_parse(context, &argc, &argv, &error) && argc == 3 &&
        run(argv[1], argv[2], &error))
        return 0;
    fprintf(stderr, "%s\n", error ? error->message : "Give a model and the name of an output");
    if (print_cost)
        printf("%f %.0f\n", (double)clock() / CLOCKS_PER_SEC, peak_bytes());
    return 2;
}
