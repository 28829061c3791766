/* Strength, views, the kinds of model, and what is refused. */
#include "clip.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#define WIDTH 96
#define HEIGHT 64

static void test_strength_scales_the_change(void)
{
    g_autoptr(Clip) input = clip_new_pan(DERAIN_FORMAT_I420, WIDTH, HEIGHT, 4, (Rain){12, 2, 1});
    DerainSettings settings = settings_with_model("references");
    g_autoptr(Clip) whole = clip_filter(input, settings);
    settings.strength = 0.25;
    g_autoptr(Clip) part = clip_filter(input, settings);
    for (int c = 0; c < 3; c++) {
        for (int at = 0; at < WIDTH * HEIGHT; at++) {
            int x = at % WIDTH, y = at / WIDTH,
                before = buffer_sample(clip_frame(input, 3), c, x, y);
            double change = buffer_sample(clip_frame(whole, 3), c, x, y) - before;
            g_assert_cmpfloat_with_epsilon(buffer_sample(clip_frame(part, 3), c, x, y),
                                           before + change / 4, 0.51);
        }
    }
}

static void test_split_view(void)
{
    static const char *const models[] = {"references", "darken", "halve-red"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(models); i++) {
        DerainFormat format = i % 2 ? DERAIN_FORMAT_BGRA : DERAIN_FORMAT_NV12;
        g_autoptr(Clip) input = clip_new_pan(format, WIDTH, HEIGHT, 3, (Rain){12, 2, 1});
        DerainSettings settings = settings_with_model(models[i / 2]);
        g_autoptr(Clip) output = clip_filter(input, settings);
        settings.view = DERAIN_VIEW_SPLIT;
        g_autoptr(Clip) split = clip_filter(input, settings);
        for (int c = 0; c < 3; c++)
            for (int y = 0; y < HEIGHT; y++)
                for (int x = 0; x < WIDTH; x++)
                    g_assert_cmpint(
                        buffer_sample(clip_frame(split, 1), c, x, y), ==,
                        buffer_sample(clip_frame(x < WIDTH / 2 ? input : output, 1), c, x, y));
    }
}

static void test_attention_view_without_attention(void)
{
    g_autoptr(Clip) input = clip_new_pan(DERAIN_FORMAT_I420, WIDTH, HEIGHT, 3, STEADY_RAIN);
    DerainSettings settings = settings_with_model("references");
    settings.view = DERAIN_VIEW_RAIN;
    g_autoptr(Clip) rain = clip_filter(input, settings);
    settings.view = DERAIN_VIEW_ATTENTION;
    g_autoptr(Clip) attention = clip_filter(input, settings);
    g_assert_true(clip_equal(attention, rain));
}

static void test_attention_marks_the_streaks(void)
{
    g_autoptr(Clip) wet = clip_new_pan(DERAIN_FORMAT_I420, WIDTH, HEIGHT, 3, STEADY_RAIN);
    g_autoptr(Clip) dry = clip_new_pan(DERAIN_FORMAT_I420, WIDTH, HEIGHT, 3, (Rain){0});
    DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
    settings.view = DERAIN_VIEW_ATTENTION;
    g_autoptr(Clip) map = clip_filter(wet, settings);
    double sums[2] = {0}, counts[2] = {0};
    for (int at = 0; at < WIDTH * HEIGHT; at++) {
        bool streak = clip_frame(wet, 1)->memory[0][at] > clip_frame(dry, 1)->memory[0][at] + 10;
        sums[streak] += clip_frame(map, 1)->memory[0][at] - 16;
        counts[streak]++;
    }
    g_assert_cmpfloat(sums[true] / counts[true], >, 3 * sums[false] / counts[false]);
}

static void test_each_output_is_its_own(void)
{
    g_autoptr(Clip) input = clip_new_pan(DERAIN_FORMAT_I420, WIDTH, HEIGHT, 3, STEADY_RAIN);
    g_autoptr(Clip) last = g_ptr_array_ref(input);
    for (int i = 1; i <= DERAIN_MAX_STAGES + 2; i++) {
        DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
        settings.network = i <= DERAIN_MAX_STAGES ? DERAIN_NETWORK_LIGHT : DERAIN_NETWORK_FULL;
        settings.stages = MIN(i, DERAIN_MAX_STAGES);
        settings.detail_recovery = i % 2;
        Clip *output = clip_filter(input, settings);
        g_assert_false(clip_equal(output, last));
        g_ptr_array_unref(last);
        last = output;
    }
}

static void test_rgb_model_on_rgb(void)
{
    g_autoptr(Clip) input = clip_new_pan(DERAIN_FORMAT_XBGR, 37, 21, 2, STEADY_RAIN);
    g_autoptr(Clip) output = clip_filter(input, settings_with_model("halve-red"));
    for (int c = 0; c < 3; c++)
        for (int y = 0; y < 21; y++)
            for (int x = 0; x < 37; x++)
                g_assert_cmpfloat_with_epsilon(
                    buffer_sample(clip_frame(output, 1), c, x, y),
                    buffer_sample(clip_frame(input, 1), c, x, y) / (c ? 1.0 : 2.0), 0.51);
}

/* White with half its red is (0.5, 1, 1), which BT.601 makes 202, 147, 72. */
static void test_rgb_model_on_yuv(void)
{
    g_autoptr(Scene) scene = scene_new(5, 3, 0, 0, 0);
    for (int p = 0; p < 3; p++)
        memset(scene->planes[p], p ? 128 : 235, 15);
    g_autoptr(Clip) input = clip_new();
    clip_add(input, DERAIN_FORMAT_YUY2, scene);
    g_autoptr(Clip) output = clip_filter(input, settings_with_model("halve-red"));
    for (int c = 0; c < 3; c++)
        g_assert_cmpint(buffer_sample(clip_frame(output, 0), c, 4, 2), ==,
                        ((int[]){202, 147, 72})[c]);
}

static void test_time_limit(void)
{
    static const char *const models[] = {"references", "darken", "halve-red"};
    g_autoptr(Clip) input = clip_new_pan(DERAIN_FORMAT_I420, 320, 192, 5, STEADY_RAIN);
    g_autoptr(Buffer) output = buffer_new(&clip_frame(input, 0)->info, 0);
    for (size_t m = 0; m < G_N_ELEMENTS(models); m++) {
        DerainSettings settings = settings_with_model(models[m]);
        DerainFilter *filter = derain_filter_new(&output->info, NULL);
        g_assert_true(derain_filter_configure(filter, &settings, NULL));
        for (int i = 0; i < 5; i++)
            derain_filter_push(filter, &clip_frame(input, i)->frame);

        const double limits[] = {1e-9, 0, 1e-9, INFINITY};
        for (int i = 0; i < 4; i++) {
            derain_filter_set_time_limit(filter, limits[i]);
            g_assert_true(derain_filter_pull(filter, &output->frame, &output->report));
            g_assert_true(output->report.out_of_time == (i % 2 == 0));
            g_assert_true(buffer_equal(output, clip_frame(input, i)) == (i % 2 == 0));
        }
        derain_filter_free(filter);
    }
}

static void test_bad_video_is_refused(void)
{
    static const struct {
        DerainVideoInfo info;
        const char *cause;
    } cases[] = {
        {{DERAIN_FORMAT_COUNT, 8, 8, false}, "format"},
        {{DERAIN_FORMAT_I420, 0, 8, false}, "width"},
        {{DERAIN_FORMAT_I420, 8, DERAIN_MAX_SIZE + 1, false}, "height"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(derain_filter_new(&cases[i].info, &error));
        g_assert_error(error, DERAIN_ERROR, DERAIN_ERROR_ARGUMENT);
        g_assert_nonnull(strstr(error->message, cases[i].cause));
    }
}

static void test_bad_settings_leave_the_old_ones(void)
{
    static const struct {
        DerainSettings settings;
        const char *cause;
    } cases[] = {
        {{.network = 2}, "network"},     {{.stages = DERAIN_MAX_STAGES + 1}, "stages"},
        {{.strength = NAN}, "strength"}, {{.lookahead = 2}, "lookahead"},
        {{.view = 4}, "view"},           {{.n_threads = -1}, "n_threads"},
    };
    g_autoptr(Clip) input = clip_new_pan(DERAIN_FORMAT_GRAY8, 8, 8, 1, (Rain){0});
    g_autoptr(Buffer) output = buffer_new(&clip_frame(input, 0)->info, 0);
    DerainSettings darken = settings_with_model("darken");
    DerainFilter *filter = derain_filter_new(&output->info, NULL);
    g_assert_true(derain_filter_configure(filter, &darken, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(derain_filter_configure(filter, &cases[i].settings, &error));
        g_assert_error(error, DERAIN_ERROR, DERAIN_ERROR_ARGUMENT);
        g_assert_nonnull(strstr(error->message, cases[i].cause));
    }
    derain_filter_push(filter, &clip_frame(input, 0)->frame);
    derain_filter_drain(filter);
    g_assert_true(derain_filter_pull(filter, &output->frame, NULL));
    g_assert_cmpfloat(buffer_distance(output, clip_frame(input, 0), 0), ==, 10);
    derain_filter_free(filter);
}

static void assert_model_is_refused(const char *path, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(derain_model_load(path, &error));
    g_assert_error(error, DERAIN_ERROR, DERAIN_ERROR_MODEL);
    g_assert_nonnull(strstr(error->message, path));
    g_assert_nonnull(strstr(error->message, cause));
}

static void test_bad_models_are_refused(void)
{
    /* Each edit keeps the length, and so leaves valid ONNX. */
    static const struct {
        const char *from, *to, *cause;
    } edits[] = {
        {"derain.format\x12\x01\x31", "derain.format\x12\x01\x32", "derain.format is '2'"},
        {"derain.format", "derain.formal", "lacks derain.format"},
        {"luma", "lama", "derain.input is 'lama'"},
        {"output", "result", "no output named"},
    };
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "bad.onnx", NULL);
    assert_model_is_refused(path, g_strerror(ENOENT));
    assert_model_is_refused(folder, "not a regular file");
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autofree char *onnx = NULL;
        gsize size = 0, length = strlen(edits[i].from);
        g_assert_true(g_file_get_contents(TEST_MODELS "/darken.onnx", &onnx, &size, NULL));
        for (char *at; (at = memmem(onnx, size, edits[i].from, length));)
            memcpy(at, edits[i].to, length);
        g_assert_true(g_file_set_contents(path, onnx, size, NULL));
        assert_model_is_refused(path, edits[i].cause);
    }
    g_unlink(path);
    g_rmdir(folder);
}

static void test_equal_files_share_their_weights(void)
{
    g_assert_true(settings_with_model("darken").model == settings_with_model("darken").model);
    g_assert_true(settings_with_model("darken").model != settings_with_model("references").model);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/settings/strength", test_strength_scales_the_change);
    g_test_add_func("/settings/split", test_split_view);
    g_test_add_func("/settings/outputs", test_each_output_is_its_own);
    g_test_add_func("/settings/attention", test_attention_marks_the_streaks);
    g_test_add_func("/settings/no-attention", test_attention_view_without_attention);
    g_test_add_func("/settings/rgb-model-on-rgb", test_rgb_model_on_rgb);
    g_test_add_func("/settings/rgb-model-on-yuv", test_rgb_model_on_yuv);
    g_test_add_func("/settings/time-limit", test_time_limit);
    g_test_add_func("/settings/bad-video", test_bad_video_is_refused);
    g_test_add_func("/settings/bad-settings", test_bad_settings_leave_the_old_ones);
    g_test_add_func("/settings/bad-models", test_bad_models_are_refused);
    g_test_add_func("/settings/shared-weights", test_equal_files_share_their_weights);
    return g_test_run();
}
