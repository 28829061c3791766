#include "options.h"

#include "error.h"
#include "video/codecs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char *const networks[] = {"light", "full", NULL};
static const char *const views[] = {"output", "split", "rain", "attention", NULL};
static const char *const booleans[] = {"false", "true", NULL};

static const char summary[] =
    "  derain [OPTION...] --output-dir DIRECTORY INPUT...\n"
    "\n"
    "Takes falling rain out of videos and photos, and keeps everything else in the file.";

static const char examples[] =
    "Examples:\n"
    "  derain in.mp4 out.mp4\n"
    "  derain photo.jpg dry.jpg\n"
    "  derain --view split in.mp4 before-and-after.mp4\n"
    "  derain --output-dir dry --skip-existing /media/card/DCIM/Movie/*.MP4\n"
    "  ffmpeg -i in.mkv -f yuv4mpegpipe - | derain - - | ffplay -\n"
    "\n"
    "Put -- before file names that begin with a dash.\n"
    "Exit status: 0 if every file was done or skipped, 1 if one failed, 2 for a wrong command.\n";

/* Flags that need more checking than GOption gives. */
typedef struct {
    char *network, *model, *view, *detail_recovery, *crf;
    gboolean no_detail_recovery;
    char **files;
} Words;

static void words_clear(Words *words)
{
    g_free(words->network);
    g_free(words->model);
    g_free(words->view);
    g_free(words->detail_recovery);
    g_free(words->crf);
    g_strfreev(words->files);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

static bool read_words(Options *options, Words *words, int argc, char **argv, GError **error)
{
    DerainSettings *settings = &options->settings;
    const GOptionEntry entries[] = {
        {"output-dir", 'd', 0, G_OPTION_ARG_FILENAME, &options->output_dir,
         "Write each input there, under its own name", "DIRECTORY"},
        {"force", 'f', 0, G_OPTION_ARG_NONE, &options->force,
         "Replace existing outputs (never an input)", NULL},
        {"skip-existing", 0, 0, G_OPTION_ARG_NONE, &options->skip_existing,
         "Skip inputs whose output exists", NULL},
        {"like", 0, 0, G_OPTION_ARG_FILENAME, &options->like_path,
         "A whole recording, to rescue MP4s that lost their index", "FILE"},
        {"network", 0, 0, G_OPTION_ARG_STRING, &words->network,
         "light (default), or full: slower and finer", "NAME"},
        {"model", 0, 0, G_OPTION_ARG_FILENAME, &words->model, "An ONNX file to run instead",
         "FILE"},
        {"stages", 0, 0, G_OPTION_ARG_INT, &settings->stages,
         "light's stages, 1 to 6 (default 0: the model's own)", "N"},
        {"detail-recovery", 0, 0, G_OPTION_ARG_STRING, &words->detail_recovery,
         "full's second branch: true (default) or false", "BOOL"},
        {"no-detail-recovery", 0, 0, G_OPTION_ARG_NONE, &words->no_detail_recovery,
         "The same as --detail-recovery false", NULL},
        {"strength", 0, 0, G_OPTION_ARG_DOUBLE, &settings->strength, "0 to 1 (default 1)", "X"},
        {"lookahead", 0, 0, G_OPTION_ARG_INT, &settings->lookahead,
         "Future frames used, 0 or 1 (default 1)", "N"},
        {"view", 0, 0, G_OPTION_ARG_STRING, &words->view,
         "output (default), split, rain or attention", "NAME"},
        {"codec", 0, 0, G_OPTION_ARG_STRING, &options->codec,
         "h264, hevc, av1, vp9, ffv1... (default: the input's)", "NAME"},
        {"crf", 0, 0, G_OPTION_ARG_STRING, &words->crf,
         "Lower is better and larger (default 18 for h264)", "N"},
        {"preset", 0, 0, G_OPTION_ARG_STRING, &options->preset,
         "The encoder's speed (default veryfast for h264)", "NAME"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &settings->n_threads,
         "Threads for each step (default 0: every processor)", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json,
         "Print each file's figures and rain level", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->files, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("INPUT OUTPUT");
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, entries, NULL);
    return g_option_context_parse(context, &argc, &argv, error);
}

/* Leaves `index` alone if the flag was not given. */
static bool choose(const char *flag, const char *word, const char *const *names, int *index,
                   GError **error)
{
    if (!word)
        return true;
    for (*index = 0; names[*index]; ++*index)
        if (!strcmp(word, names[*index]))
            return true;
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    return fail(error, "--%s is one of %s, not '%s'", flag, list, word);
}

static bool check_range(const char *flag, double value, int max, GError **error)
{
    return (value >= 0 && value <= max) ||
           fail(error, "--%s is from 0 to %d, not %g", flag, max, value);
}

static bool read_settings(DerainSettings *settings, const Words *words, GError **error)
{
    int network = settings->network, view = settings->view, detail = !words->no_detail_recovery;
    if (!choose("network", words->network, networks, &network, error) ||
        !choose("view", words->view, views, &view, error) ||
        !choose("detail-recovery", words->detail_recovery, booleans, &detail, error) ||
        !check_range("stages", settings->stages, DERAIN_MAX_STAGES, error) ||
        !check_range("strength", settings->strength, 1, error) ||
        !check_range("lookahead", settings->lookahead, 1, error) ||
        !check_range("threads", settings->n_threads, 1024, error))
        return false;
    settings->network = network;
    settings->view = view;
    settings->detail_recovery = detail;
    if (words->model && !(settings->model = derain_model_load(words->model, error)))
        return false;

    /* What the library refuses is said once, not for every file of a card. */
    const DerainVideoInfo info = {DERAIN_FORMAT_I420, 16, 16, false};
    DerainFilter *trial = derain_filter_new(&info, error);
    const bool accepted = trial && derain_filter_configure(trial, settings, error);
    derain_filter_free(trial);
    return accepted;
}

static bool read_encoding(Options *options, const Words *words, GError **error)
{
    if (words->crf) {
        char *end;
        options->crf = g_ascii_strtod(words->crf, &end);
        if (*end || end == words->crf)
            return fail(error, "--crf is a number, not '%s'", words->crf);
        if (!check_range("crf", options->crf, 63, error))
            return false;
    }
    if (!options->codec)
        return true;
    const Codec *codec = codec_by_name(options->codec, error);
    return codec && codec_check_options(codec, options, error);
}

static bool read_files(Options *options, char **files, GError **error)
{
    const guint count = files ? g_strv_length(files) : 0;
    if (options->force && options->skip_existing)
        return fail(error, "--force and --skip-existing contradict each other");
    if (options->output_dir ? count == 0 : count != 2)
        return fail(error, "give an input and an output, or --output-dir and any number of inputs");

    for (guint i = 0; i < (options->output_dir ? count : 1); i++) {
        if (options->output_dir && !strcmp(files[i], "-"))
            return fail(error, "standard input has no name to use in --output-dir");
        g_autofree char *name = g_path_get_basename(files[i]);
        g_ptr_array_add(options->inputs, g_strdup(files[i]));
        g_ptr_array_add(options->outputs, options->output_dir
                                              ? g_build_filename(options->output_dir, name, NULL)
                                              : g_strdup(files[1]));
    }
    if (options->output_dir && !*options->output_dir)
        return fail(error, "--output-dir is empty");
    if (options->json && !strcmp(options->outputs->pdata[0], "-"))
        return fail(error, "--json and the video cannot both go to standard output");
    return true;
}

static bool read_like(Options *options, GError **error)
{
    if (!options->like_path)
        return true;
    const int fd = open(options->like_path, O_RDONLY | O_CLOEXEC);
    const off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size < 0)
        fail_errno(error, "cannot open");
    else if ((options->like = mp4_file_read(fd, size, error)) && !options->like->tracks->len)
        fail(error, "not a whole MP4 or MOV file");
    if (fd >= 0)
        close(fd);
    g_prefix_error(error, "%s: ", options->like_path);
    return options->like && options->like->tracks->len;
}

static char *make_tag(const Options *options, const Words *words)
{
    const DerainSettings *settings = &options->settings;
    g_autofree char *model = words->model ? g_filename_display_basename(words->model) : NULL;
    GString *tag = g_string_new(NULL);
    g_string_printf(tag, "derain %s %s=%s stages=%d detail-recovery=%s strength=%g",
                    derain_version(), model ? "model" : "network",
                    model ? model : networks[settings->network], settings->stages,
                    booleans[settings->detail_recovery], settings->strength);
    g_string_append_printf(tag, " lookahead=%d view=%s", settings->lookahead,
                           views[settings->view]);
    if (options->codec)
        g_string_append_printf(tag, " codec=%s", options->codec);
    if (options->crf >= 0)
        g_string_append_printf(tag, " crf=%g", options->crf);
    if (options->preset)
        g_string_append_printf(tag, " preset=%.20s", options->preset);
    return g_string_free(tag, FALSE);
}

bool options_parse(Options *options, int argc, char **argv, GError **error)
{
    *options = (Options){.settings = DERAIN_SETTINGS_DEFAULT,
                         .crf = -1,
                         .inputs = g_ptr_array_new_with_free_func(g_free),
                         .outputs = g_ptr_array_new_with_free_func(g_free)};
    g_auto(Words) words = {0};
    if (!read_words(options, &words, argc, argv, error))
        return false;
    if (options->version)
        return true;
    if (!read_files(options, words.files, error) || !read_encoding(options, &words, error) ||
        !read_like(options, error) || !read_settings(&options->settings, &words, error))
        return false;
    options->tag = make_tag(options, &words);
    return true;
}

void options_clear(Options *options)
{
    g_clear_pointer(&options->settings.model, derain_model_unref);
    g_free(options->codec);
    g_free(options->preset);
    g_free(options->output_dir);
    g_free(options->like_path);
    g_clear_pointer(&options->like, mp4_file_free);
    g_free(options->tag);
    g_ptr_array_unref(options->inputs);
    g_ptr_array_unref(options->outputs);
}
