/* The properties that shape the picture, and model files. */
#include <glib/gstdio.h>
#include <gst/controller/controller.h>

#include "support/oracle.h"

#define LIGHT_FILE MODEL_DIR "/light.onnx"
#define FULL_FILE MODEL_DIR "/full.onnx"
#define GREEDY_FILE MODEL_DIR "/../../tests/library/models/greedy.onnx"
#define FRAMES "0 1 2 3"

static void test_defaults(void)
{
    static const char *const DEFAULTS[][2] = {
        {"network", "light"},        {"model", "NULL"},   {"stages", "0"},
        {"detail-recovery", "true"}, {"strength", "1"},   {"lookahead", "1"},
        {"view", "output"},          {"n-threads", "0"},  {"max-size-buffers", "3"},
        {"overload", "auto"},        {"rain-level", "0"}, {"post-messages", "false"},
    };
    g_autoptr(GstElement) derain = launch("derain");
    for (size_t i = 0; i < G_N_ELEMENTS(DEFAULTS); i++) {
        GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(derain), DEFAULTS[i][0]);
        g_auto(GValue) value = G_VALUE_INIT;
        g_auto(GValue) expected = G_VALUE_INIT;
        g_object_get_property(G_OBJECT(derain), spec->name, &value);
        g_assert_true(
            gst_value_deserialize(g_value_init(&expected, spec->value_type), DEFAULTS[i][1]));
        g_assert_cmpint(g_param_values_cmp(spec, &value, &expected), ==, 0);
        g_assert_true(g_param_value_defaults(spec, &value));
        g_assert_true(!(spec->flags & G_PARAM_WRITABLE) || spec->flags & GST_PARAM_MUTABLE_PLAYING);
        g_assert_true(!G_IS_PARAM_SPEC_ENUM(spec) ||
                      gst_type_is_plugin_api(spec->value_type, NULL));
    }
}

static void test_debug_category(void)
{
    g_autoptr(GSList) categories = gst_debug_get_all_categories();
    bool found = false;
    for (GSList *link = categories; link; link = link->next)
        found |= g_str_equal(gst_debug_category_get_name(link->data), "derain");
    g_assert_true(found);
}

/* The element gives what the library does with `settings`, and not what it does with `others`. */
static void check_settings(const char *properties, DerainSettings settings, DerainSettings others)
{
    g_autoptr(Rig) rig = rig_new(properties);
    Oracle oracle = oracle_for(rig), other = oracle;
    oracle.settings = settings;
    other.settings = others;
    rig_play(rig, FRAMES " eos");
    oracle_check(&oracle, rig, FRAMES);
    if (!oracle_differs(&oracle, FRAMES, &other, FRAMES))
        g_error("%s changes nothing", properties);
}

#define WITH(field, value)                                                                         \
    ({                                                                                             \
        DerainSettings changed = DERAIN_SETTINGS_DEFAULT;                                          \
        changed.field = (value);                                                                   \
        changed;                                                                                   \
    })

static void test_settings_reach_the_library(void)
{
    const DerainSettings plain = DERAIN_SETTINGS_DEFAULT;
    const DerainSettings full = WITH(network, DERAIN_NETWORK_FULL);
    DerainSettings no_detail = full;
    no_detail.detail_recovery = false;

    check_settings("network=full", full, plain);
    check_settings("network=full detail-recovery=false", no_detail, full);
    check_settings("stages=6", WITH(stages, 6), WITH(stages, 1));
    check_settings("stages=1", WITH(stages, 1), WITH(stages, 6));
    check_settings("strength=0.5", WITH(strength, 0.5), plain);
    check_settings("lookahead=0", WITH(lookahead, 0), plain);
    check_settings("view=split", WITH(view, DERAIN_VIEW_SPLIT), plain);
    check_settings("view=rain", WITH(view, DERAIN_VIEW_RAIN), plain);
    check_settings("view=attention", WITH(view, DERAIN_VIEW_ATTENTION), plain);

    DerainModel *model = derain_model_load(FULL_FILE, NULL);
    check_settings("model=\"" FULL_FILE "\"", WITH(model, model), plain);
    derain_model_unref(model);
}

static void test_threads_change_nothing(void)
{
    static const char *const COUNTS[] = {"n-threads=1", "n-threads=2", "n-threads=1024"};
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTS); i++) {
        g_autoptr(Rig) rig = rig_new_full(COUNTS[i], VIDEO(I420, 320, 240), false);
        Oracle oracle = oracle_for(rig);
        rig_play(rig, FRAMES " eos");
        oracle_check(&oracle, rig, FRAMES);
    }
}

static bool next_is_untouched(Rig *rig, int index)
{
    g_autoptr(GstBuffer) input = rig_frame(rig, index);
    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    return frames_equal(&rig->info, input, output);
}

static void test_passthrough(void)
{
    g_autoptr(Rig) rig = rig_new("strength=0");
    rig_play(rig, "0 1 2");
    rig_expect(rig, "0 1"); /* the same frame of delay */
    rig_expect_silence(rig);
    g_assert_true(next_is_untouched(rig, 0));
    g_assert_true(next_is_untouched(rig, 1));

    g_object_set(rig->element, "strength", 1.0, NULL);
    rig_play(rig, "3 4");
    next_is_untouched(rig, 2);
    g_assert_false(next_is_untouched(rig, 3));
}

/* The last frame, after a pause in filtering that began with the frames of `before`. */
static GstBuffer *frame_after_pause(const char *before)
{
    g_autoptr(Rig) rig = rig_new("");
    rig_play(rig, before);
    g_object_set(rig->element, "strength", 0.0, NULL);
    rig_play(rig, "10 11 12 drain");
    g_object_set(rig->element, "strength", 1.0, NULL);
    rig_play(rig, "13 14 drain");
    while (gst_harness_buffers_in_queue(rig->harness) > 2)
        gst_buffer_unref(gst_harness_pull(rig->harness));
    return gst_harness_pull(rig->harness);
}

static void test_pause_forgets_history(void)
{
    g_autoptr(Rig) rig = rig_new("");
    g_autoptr(GstBuffer) a = frame_after_pause("0 1 2 drain");
    g_autoptr(GstBuffer) b = frame_after_pause("5 6 7 drain");
    g_assert_true(frames_equal(&rig->info, a, b));
}

static void test_strength_is_controllable(void)
{
    g_autoptr(Rig) rig = rig_new("");
    g_autoptr(GstControlSource) source = gst_interpolation_control_source_new();
    GstTimedValueControlSource *values = GST_TIMED_VALUE_CONTROL_SOURCE(source);
    gst_timed_value_control_source_set(values, 0, 1);
    gst_timed_value_control_source_set(values, 103 * PERIOD, 0);
    gst_object_add_control_binding(
        GST_OBJECT(rig->element),
        gst_direct_control_binding_new_absolute(GST_OBJECT(rig->element), "strength", source));

    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.time = 100 * PERIOD;
    gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
    rig_play(rig, "1 2 3 4 eos");
    next_is_untouched(rig, 1);
    g_assert_false(next_is_untouched(rig, 2));
    g_assert_true(next_is_untouched(rig, 3));
}

static void test_lookahead_off_frees_the_held_frame(void)
{
    g_autoptr(Rig) rig = rig_new("");
    rig_play(rig, "0 1");
    rig_expect(rig, "0");
    g_object_set(rig->element, "lookahead", 0, NULL);
    rig_expect(rig, "1");
}

static void test_switch_applies_to_the_next_frame(void)
{
    static const char *const SWITCHES[][2] = {
        {"network", "full"}, {"stages", "6"}, {"view", "attention"}, {"model", FULL_FILE}};
    for (size_t i = 0; i < G_N_ELEMENTS(SWITCHES); i++) {
        g_autoptr(Rig) rig = rig_new("");
        Oracle oracle = oracle_for(rig);
        g_autoptr(GPtrArray) unswitched = oracle_run(&oracle, FRAMES);
        rig_play(rig, "0 1 2");
        for (int frame = 0; frame < 3; frame++) {
            if (frame == 2) {
                gst_util_set_object_arg(G_OBJECT(rig->element), SWITCHES[i][0], SWITCHES[i][1]);
                rig_play(rig, "3");
            }
            g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
            g_assert_true(frames_equal(&rig->info, output, unswitched->pdata[frame]) ==
                          (frame < 2));
        }
    }
}

typedef struct {
    const char *name;
    const char *cause; /* a word of the message */
    gssize keep;       /* bytes of the good file, or -1 for all */
    const char *find, *replace;
} BadModel;

static const BadModel BAD_MODELS[] = {
    {.name = "missing", .cause = "No such file"},
    {"cut-off", "truncated", 5000, NULL, NULL},
    {"wrong-version", "format", -1,
     "derain.format\x12\x01"
     "1",
     "derain.format\x12\x01"
     "9"},
    {"unknown-operator", "Fold", -1,
     "\x22\x04"
     "Conv",
     "\x22\x04"
     "Fold"},
};

static char *write_bad_model(const BadModel *bad)
{
    g_autofree char *folder = g_dir_make_tmp("derain-XXXXXX", NULL);
    char *path = g_build_filename(folder, "my model %s.onnx", NULL);
    if (bad->keep == 0)
        return path;

    g_autofree char *bytes = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(LIGHT_FILE, &bytes, &size, NULL));
    if (bad->find)
        memcpy(memmem(bytes, size, bad->find, strlen(bad->find)), bad->replace, strlen(bad->find));
    g_assert_true(g_file_set_contents(path, bytes, bad->keep < 0 ? (gssize)size : bad->keep, NULL));
    return path;
}

static void assert_complaint(Rig *rig, GstMessageType type, const char *path, const char *cause)
{
    g_autofree char *text = rig_complaint(rig, type);
    if (!strstr(text, path) || !strstr(text, cause))
        g_error("'%s' should name the file and '%s'", text, cause);
}

static void test_bad_model(gconstpointer data)
{
    const BadModel *bad = data;
    g_autofree char *path = write_bad_model(bad);
    g_autoptr(Rig) rig = rig_new("model=\"" FULL_FILE "\"");
    Oracle oracle = oracle_for(rig);
    oracle.settings.model = derain_model_load(FULL_FILE, NULL);

    rig_play(rig, "0 1");
    g_object_set(rig->element, "model", path, NULL);
    assert_complaint(rig, GST_MESSAGE_WARNING, path, bad->cause);
    rig_play(rig, "2 3 eos");
    oracle_check(&oracle, rig, FRAMES);
    g_autofree char *kept = NULL;
    g_object_get(rig->element, "model", &kept, NULL);
    g_assert_cmpstr(kept, ==, FULL_FILE);

    for (GstState from = GST_STATE_NULL; from <= GST_STATE_READY; from++) {
        set_state(rig->element, from);
        g_object_set(rig->element, "model", path, NULL);
        g_assert_cmpint(gst_element_set_state(rig->element, from + 1), ==,
                        GST_STATE_CHANGE_FAILURE);
        assert_complaint(rig, GST_MESSAGE_ERROR, path, bad->cause);
        g_object_set(rig->element, "model", NULL, NULL);
        set_state(rig->element, GST_STATE_PLAYING);
    }

    derain_model_unref(oracle.settings.model);
    g_autofree char *folder = g_path_get_dirname(path);
    g_remove(path);
    g_rmdir(folder);
}

/* The file is sound, so only the frame size shows that it cannot run. */
static void test_model_too_large_for_the_frames(void)
{
    g_autoptr(Rig) playing = rig_new_full("strength=0", VIDEO(GRAY8, 4096, 2160), false);
    rig_play(playing, "0 drain");
    g_object_set(playing->element, "model", GREEDY_FILE, NULL);
    rig_play(playing, "1 2 eos");
    rig_expect(playing, "0 drain 1 2 eos");
    assert_complaint(playing, GST_MESSAGE_WARNING, "greedy.onnx", "GiB");
    g_assert_cmpint(rig_count_messages(playing, GST_MESSAGE_WARNING), ==, 0);

    g_autoptr(Rig) starting =
        rig_new_full("model=\"" GREEDY_FILE "\"", VIDEO(GRAY8, 4096, 2160), false);
    rig_play(starting, "0 1");
    assert_complaint(starting, GST_MESSAGE_ERROR, "greedy.onnx", "GiB");
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    g_test_add_func("/properties/defaults", test_defaults);
    g_test_add_func("/properties/debug-category", test_debug_category);
    g_test_add_func("/properties/settings-reach-the-library", test_settings_reach_the_library);
    g_test_add_func("/properties/threads-change-nothing", test_threads_change_nothing);
    g_test_add_func("/properties/passthrough", test_passthrough);
    g_test_add_func("/properties/pause-forgets-history", test_pause_forgets_history);
    g_test_add_func("/properties/strength-is-controllable", test_strength_is_controllable);
    g_test_add_func("/properties/lookahead-off", test_lookahead_off_frees_the_held_frame);
    g_test_add_func("/properties/switch", test_switch_applies_to_the_next_frame);
    for (size_t i = 0; i < G_N_ELEMENTS(BAD_MODELS); i++) {
        g_autofree char *path = g_strconcat("/properties/bad-model/", BAD_MODELS[i].name, NULL);
        g_test_add_data_func(path, &BAD_MODELS[i], test_bad_model);
    }
    g_test_add_func("/properties/bad-model/too-large", test_model_too_large_for_the_frames);
    return tests_run();
}
