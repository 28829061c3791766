/* The derain command: decides what may be written where, and runs one job for each input. */
#include "error.h"
#include "job.h"
#include "json.h"
#include "libav.h"
#include "output.h"
#include "photo/photo.h"
#include "progress.h"
#include "video/pipeline.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_USAGE 2

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

typedef struct {
    const Options *options;
    GHashTable *input_files;  /* identities, which links and other spellings share */
    GHashTable *output_paths; /* to the input that has each */
} Batch;

static char *identify(const struct stat *file)
{
    return g_strdup_printf("%jx:%jx", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino);
}

/* "-" stands for `standard`. */
static bool stat_path(const char *path, int standard, struct stat *file)
{
    return (strcmp(path, "-") != 0 ? stat(path, file) : fstat(standard, file)) == 0;
}

static bool check_output(const Batch *batch, Report *report, GError **error)
{
    const char *path = report->output;
    const char *owner = g_hash_table_lookup(batch->output_paths, path);
    if (owner)
        return fail(error, "%s is already the output of %s", path, owner);
    g_hash_table_insert(batch->output_paths, (void *)path, (void *)report->input);

    struct stat file;
    if (!stat_path(path, STDOUT_FILENO, &file))
        return true;
    g_autofree char *identity = identify(&file);
    if (S_ISREG(file.st_mode) && g_hash_table_contains(batch->input_files, identity))
        return fail(error, "the output %s is an input, which is never overwritten", path);
    if (!strcmp(path, "-"))
        return true;
    if (S_ISDIR(file.st_mode))
        return fail(error, "%s is a directory; --output-dir writes into one", path);
    if (!S_ISREG(file.st_mode))
        return fail(error, "%s is not a regular file; - writes to standard output", path);
    if (batch->options->skip_existing)
        report->outcome = OUTCOME_SKIPPED;
    else if (!batch->options->force)
        return fail(error, "%s exists; --force replaces it", path);
    return true;
}

static bool process(const Options *options, Report *report, GError **error)
{
    const bool piped = !strcmp(report->input, "-");
    if (piped && isatty(STDIN_FILENO))
        return fail(error, "will not read video from a terminal");
    g_autoptr(FILE) input = piped ? stdin : fopen(report->input, "rbe");
    struct stat file;
    if (!input || fstat(fileno(input), &file) != 0)
        return fail_errno(error, "cannot open");
    if (S_ISDIR(file.st_mode))
        return fail(error, "is a directory; name the files in it");
    if (S_ISREG(file.st_mode) && file.st_size == 0)
        return fail(error, "the file is empty");

    g_auto(Output) output = {0};
    if (!output_open(&output, report->output, error))
        return false;
    const Job job = {options, report, input, output.file,
                     S_ISREG(file.st_mode) ? file.st_size : -1};
    return (photo_is_wanted(&job) ? photo_process : video_process)(&job, error) &&
           output_commit(&output, &file, options->force, error);
}

static Report *run_one(const Batch *batch, const char *input, const char *output)
{
    Report *report = report_new(input, output);
    if (check_output(batch, report, &report->error) && report->outcome != OUTCOME_SKIPPED) {
        const int64_t started = g_get_monotonic_time();
        progress_start(input);
        process(batch->options, report, &report->error);
        progress_clear();
        report->elapsed = (g_get_monotonic_time() - started) / 1e6;
    }
    if (report->error)
        report->outcome = OUTCOME_FAILED;
    report_print(report);
    return report;
}

static bool run_all(const Options *options)
{
    g_autoptr(GHashTable) input_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, 0);
    g_autoptr(GHashTable) output_paths = g_hash_table_new(g_str_hash, g_str_equal);
    const Batch batch = {options, input_files, output_paths};
    struct stat file;
    for (guint i = 0; i < options->inputs->len; i++)
        if (stat_path(options->inputs->pdata[i], STDIN_FILENO, &file))
            g_hash_table_add(input_files, identify(&file));
    if (options->like_path && stat(options->like_path, &file) == 0)
        g_hash_table_add(input_files, identify(&file));

    g_autoptr(GPtrArray) reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free);
    int counts[OUTCOME_FAILED + 1] = {0};
    for (guint i = 0; i < options->inputs->len; i++) {
        Report *report = run_one(&batch, options->inputs->pdata[i], options->outputs->pdata[i]);
        counts[report->outcome]++;
        g_ptr_array_add(reports, report);
    }
    if (options->output_dir)
        print_line("%d done, %d skipped, %d failed", counts[OUTCOME_DONE], counts[OUTCOME_SKIPPED],
                   counts[OUTCOME_FAILED]);
    if (options->json) {
        json_print(reports, options->tag);
        if (fflush(stdout) != 0) {
            print_line("cannot write the JSON: %s", g_strerror(errno));
            return false;
        }
    }
    return counts[OUTCOME_FAILED] == 0;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* not LC_NUMERIC: flags, tags and JSON use a decimal point */
    libav_init();
    output_catch_signals();

    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {0};
    if (!options_parse(&options, argc, argv, &error)) {
        print_line("%s (see derain --help)", error->message);
        return EXIT_USAGE;
    }
    if (options.version) {
        printf("derain %s (FFmpeg %s)\n", derain_version(), av_version_info());
        return EXIT_SUCCESS;
    }
    if (options.output_dir && g_mkdir_with_parents(options.output_dir, 0777) != 0) {
        print_line("%s: cannot make the directory: %s", options.output_dir, g_strerror(errno));
        return EXIT_FAILURE;
    }
    return run_all(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
}
