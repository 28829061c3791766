/* When the filter works and when it idles, and what it says about the rain. */
#include "clip.h"

#define WIDTH 256
#define HEIGHT 160
#define AWAKE_FRAMES 5

/* A pan with sensor noise and a bright ball, on which it rains from `first` until before `end`. */
static Clip *clip_of_shower(int n_frames, int first, int end, Rain rain)
{
    Clip *clip = clip_new();
    for (int i = 0; i < n_frames; i++) {
        g_autoptr(Scene) scene = scene_new(WIDTH, HEIGHT, 1, 1.3 * i, 0);
        double x = i * 23 % WIDTH, y = 30 + i * 11 % 90;
        scene_draw_line(scene, x, y, x + 3, y, 4, 220);
        if (i >= first && i < end)
            scene_add_rain(scene, rain, i);
        scene_add_noise(scene, 3, i);
        clip_add(clip, DERAIN_FORMAT_I420, scene);
    }
    return clip;
}

static bool is_untouched(const Clip *input, const Clip *output, int index)
{
    return buffer_equal(clip_frame(input, index), clip_frame(output, index));
}

static void test_starts_awake(gconstpointer settings)
{
    g_autoptr(Clip) input = clip_of_shower(10, 0, 10, STEADY_RAIN);
    g_autoptr(Clip) output = clip_filter(input, *(const DerainSettings *)settings);
    for (int i = 1; i < 10; i++)
        g_assert_false(is_untouched(input, output, i));
    g_assert_true(clip_frame(output, 9)->report.raining);
}

static void test_idles_when_dry(gconstpointer settings)
{
    g_autoptr(Clip) input = clip_of_shower(30, 0, 0, STEADY_RAIN);
    g_autoptr(Scene) elsewhere = scene_new(WIDTH, HEIGHT, 2, 0, 0);
    buffer_paint(clip_frame(input, 20), elsewhere); /* two cuts */
    g_autoptr(Clip) output = clip_filter(input, *(const DerainSettings *)settings);
    for (int i = 0; i < 30; i++) {
        g_assert_false(clip_frame(output, i)->report.raining);
        g_assert_cmpfloat(clip_frame(output, i)->report.rain_level, ==, 0);
        g_assert_true(i < AWAKE_FRAMES || is_untouched(input, output, i));
    }
}

static void test_follows_a_shower(gconstpointer settings)
{
    g_autoptr(Clip) input = clip_of_shower(70, 12, 24, STEADY_RAIN);
    g_autoptr(Clip) output = clip_filter(input, *(const DerainSettings *)settings);
    g_assert_true(is_untouched(input, output, 11));
    for (int i = 13; i < 24; i++)
        g_assert_false(is_untouched(input, output, i));

    int n_changes = 0;
    for (int i = 1; i < 70; i++)
        n_changes +=
            clip_frame(output, i)->report.raining != clip_frame(output, i - 1)->report.raining;
    g_assert_cmpint(n_changes, ==, 2);
    g_assert_true(clip_frame(output, 23)->report.raining);
    g_assert_true(is_untouched(input, output, 69));
    g_assert_cmpfloat(clip_frame(output, 69)->report.rain_level, <, 0.01);
}

static void test_level_grows_with_the_rain(gconstpointer settings)
{
    double lighter = 0;
    for (int density = 3; density <= 48; density *= 4) {
        g_autoptr(Clip) input = clip_of_shower(14, 0, 14, (Rain){density, 1, 0});
        g_autoptr(Clip) output = clip_filter(input, *(const DerainSettings *)settings);
        double level = clip_frame(output, 13)->report.rain_level;
        g_assert_cmpfloat(level, >, lighter);
        g_assert_cmpfloat(level, <=, 1);
        lighter = level;
    }
}

static void test_frozen_picture_is_dry(gconstpointer settings)
{
    g_autoptr(Clip) input = clip_of_shower(10, 0, 10, STEADY_RAIN);
    g_autoptr(Scene) scene = scene_new(WIDTH, HEIGHT, 1, 13, 0);
    for (int i = 0; i < 40; i++)
        clip_add(input, DERAIN_FORMAT_I420, scene);
    g_autoptr(Clip) output = clip_filter(input, *(const DerainSettings *)settings);
    g_assert_true(clip_frame(output, 18)->report.raining);
    g_assert_false(clip_frame(output, 49)->report.raining);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {
        {"starts-awake", test_starts_awake},
        {"idles-when-dry", test_idles_when_dry},
        {"shower", test_follows_a_shower},
        {"level", test_level_grows_with_the_rain},
        {"frozen-picture", test_frozen_picture_is_dry},
    };
    static const char *const names[] = {"light", "full", "no-lookahead"};
    DerainSettings settings[] = {DERAIN_SETTINGS_DEFAULT, DERAIN_SETTINGS_DEFAULT,
                                 DERAIN_SETTINGS_DEFAULT};
    settings[1].network = DERAIN_NETWORK_FULL;
    settings[2].lookahead = 0;

    g_test_init(&argc, &argv, NULL);
    for (size_t s = 0; s < G_N_ELEMENTS(settings); s++) {
        for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
            g_autofree char *path = g_strdup_printf("/weather/%s/%s", names[s], tests[i].name);
            g_test_add_data_func(path, &settings[s], tests[i].run);
        }
    }
    return g_test_run();
}
