/* What the shipped networks must leave alone while they take rain out. */
#include "clip.h"

#include <math.h>
#include <string.h>

#define WIDTH 320
#define HEIGHT 192
#define FRAMES 20
#define SETTLED 6  /* frames before this one have a short history */
#define ALTERED 12 /* luma steps by which a pixel counts as altered */

typedef void (*Painter)(Scene *scene, int frame);

typedef struct {
    Clip *dry, *wet, *output;
} Trial;

static void trial_clear(Trial *trial)
{
    g_ptr_array_unref(trial->dry);
    g_ptr_array_unref(trial->wet);
    g_ptr_array_unref(trial->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

/* `behind` paints what the rain falls in front of, and `in_front` what covers the rain. */
static Trial run_trial(gconstpointer settings, Rain rain, Painter behind, Painter in_front)
{
    Trial trial = {clip_new(), clip_new(), NULL};
    for (int i = 0; i < FRAMES; i++) {
        g_autoptr(Scene) dry = scene_new(WIDTH, HEIGHT, 1, 0, 0);
        if (behind)
            behind(dry, i);
        scene_add_noise(dry, 1, i);
        g_autoptr(Scene) wet = scene_copy(dry);
        scene_add_rain(wet, rain, i);
        if (in_front) {
            in_front(dry, i);
            in_front(wet, i);
        }
        clip_add(trial.dry, DERAIN_FORMAT_I420, dry);
        clip_add(trial.wet, DERAIN_FORMAT_I420, wet);
    }
    trial.output = clip_filter(trial.wet, *(const DerainSettings *)settings);
    return trial;
}

static double distance_from_dry(const Trial *trial, const Clip *clip, int component)
{
    double sum = 0;
    for (int i = SETTLED; i < FRAMES; i++)
        sum += buffer_distance(clip_frame(clip, i), clip_frame(trial->dry, i), component);
    return sum / (FRAMES - SETTLED);
}

static void assert_rain_is_removed(const Trial *trial)
{
    g_assert_cmpfloat(distance_from_dry(trial, trial->output, 0), <,
                      distance_from_dry(trial, trial->wet, 0) / 2);
}

/* Of the pixels that are at least this bright without rain, the share that is now darker. */
static double share_darkened(const Trial *trial, int first, int last, int from_luma)
{
    int count = 0, darkened = 0;
    for (int i = first; i <= last; i++) {
        for (int at = 0; at < WIDTH * HEIGHT; at++) {
            int truth = clip_frame(trial->dry, i)->frame.data[0][at];
            int output = clip_frame(trial->output, i)->frame.data[0][at];
            count += truth >= from_luma;
            darkened += truth >= from_luma && output < truth - ALTERED;
        }
    }
    g_assert_cmpint(count, >, 100);
    return (double)darkened / count;
}

/* The landscape stays under this, and the objects are over it. */
#define OBJECT_LUMA 190

static void assert_object_survives(gconstpointer settings, Painter behind, Painter in_front)
{
    g_auto(Trial) trial = run_trial(settings, STEADY_RAIN, behind, in_front);
    assert_rain_is_removed(&trial);
    g_assert_cmpfloat(share_darkened(&trial, SETTLED, FRAMES - 1, OBJECT_LUMA), <, 0.05);
}

static void paint_clock(Scene *scene, int frame)
{
    scene_draw_number(scene, 12, 10, 14, 235900 + frame / 4 * 100 + frame * 37 % 100, 230);
}

static void test_clock_stays_legible(gconstpointer settings)
{
    assert_object_survives(settings, NULL, paint_clock);
}

static void paint_car(Scene *scene, int frame)
{
    int x = 9 * frame, y = 80 + frame;
    scene_fill(scene, x, y, 120, 60, 50);
    scene_fill(scene, x + 24, y + 30, 72, 20, 210);
    scene_draw_number(scene, x + 29, y + 34, 12, 40718, 30);
}

static void test_number_plate_stays_legible(gconstpointer settings)
{
    assert_object_survives(settings, paint_car, NULL);
}

static void paint_ball(Scene *scene, int frame)
{
    double x = 10 + 15 * frame, y = 40 + 1.2 * (frame - 10) * (frame - 10);
    scene_draw_line(scene, x, y, x + 2, y, 5, 220);
}

static void test_ball_keeps_its_brightness(gconstpointer settings)
{
    assert_object_survives(settings, paint_ball, NULL);
}

static void paint_people(Scene *scene, int frame)
{
    for (int height = 10; height <= 30; height += 10) {
        double x = 6 * height + frame * height / 15.0, top = 5 * height, hip = top + height * 0.55;
        double stride = height * 0.2 * sin(frame * 0.5), limb = height / 16.0;
        scene_draw_line(scene, x, top, x, top, 1.5 * limb, 205);
        scene_draw_line(scene, x, top + height * 0.22, x, hip, 2 * limb, 205);
        scene_draw_line(scene, x, hip, x + stride, top + height, limb, 205);
        scene_draw_line(scene, x, hip, x - stride, top + height, limb, 205);
    }
}

static void test_small_people_stay(gconstpointer settings)
{
    assert_object_survives(settings, paint_people, NULL);
}

#define CHANGE 12 /* the first frame after the cut or the step */

static void assert_no_trace(gconstpointer settings, Painter painter)
{
    g_auto(Trial) trial = run_trial(settings, STEADY_RAIN, painter, NULL);
    for (int i = CHANGE - 1; i <= CHANGE + 2; i++) {
        g_assert_cmpfloat(share_darkened(&trial, i, i, 0), <, 0.001);
        const Buffer *dry = clip_frame(trial.dry, i);
        g_assert_cmpfloat(buffer_distance(clip_frame(trial.output, i), dry, 0), <=,
                          buffer_distance(clip_frame(trial.wet, i), dry, 0));
        for (int c = 1; c < 3; c++)
            g_assert_cmpfloat(buffer_distance(clip_frame(trial.output, i), dry, c), <, 0.2);
    }
}

static void paint_cut(Scene *scene, int frame)
{
    if (frame < CHANGE)
        return;
    g_autoptr(Scene) other = scene_new(WIDTH, HEIGHT, 2, 0, 0);
    Scene old = *scene;
    *scene = *other;
    *other = old;
}

static void test_cut_leaves_no_trace(gconstpointer settings)
{
    assert_no_trace(settings, paint_cut);
}

static void paint_step_up(Scene *scene, int frame)
{
    scene_brighten(scene, frame < CHANGE ? 0 : 20);
}

static void paint_step_down(Scene *scene, int frame)
{
    scene_brighten(scene, frame < CHANGE ? 20 : 0);
}

static void test_exposure_step_leaves_no_trace(gconstpointer settings)
{
    assert_no_trace(settings, paint_step_up);
    assert_no_trace(settings, paint_step_down);
}

static void test_no_coloured_fringe_stays(gconstpointer settings)
{
    Rain lamp_lit = STEADY_RAIN;
    lamp_lit.tint = 0.5;
    lamp_lit.size = 1.5;
    lamp_lit.density = 5;
    g_auto(Trial) trial = run_trial(settings, lamp_lit, NULL, NULL);
    assert_rain_is_removed(&trial);
    g_assert_cmpfloat(distance_from_dry(&trial, trial.output, 2), <,
                      distance_from_dry(&trial, trial.wet, 2) / 2);
}

static void test_white_rain_leaves_colour_alone(gconstpointer settings)
{
    g_auto(Trial) trial = run_trial(settings, STEADY_RAIN, paint_car, NULL);
    for (int c = 1; c < 3; c++)
        g_assert_cmpfloat(distance_from_dry(&trial, trial.output, c), <, 0.2);
}

static void paint_wiper(Scene *scene, int frame)
{
    double angle = G_PI * (0.5 - 0.42 * cos(frame * 0.4)), x = WIDTH / 2.0, y = HEIGHT + 20;
    scene_draw_line(scene, x, y, x + 200 * cos(angle), y - 200 * sin(angle), 6, 24);
}

static void paint_drops_on_glass(Scene *scene, int frame)
{
    for (int i = 0; i < 12; i++) {
        double x = 20 + i * 25, y = 15 + i * 53 % 120 + (i % 3) * frame * 0.8, radius = 4 + i % 5;
        scene_draw_line(scene, x, y, x, y + 2, radius, 70);
        scene_draw_line(scene, x, y + radius / 2, x + 1, y + radius / 2, radius / 3, 200);
    }
}

static void assert_no_artefacts(gconstpointer settings, Painter in_front)
{
    g_auto(Trial) trial = run_trial(settings, STEADY_RAIN, NULL, in_front);
    assert_rain_is_removed(&trial);
    g_assert_cmpfloat(share_darkened(&trial, SETTLED, FRAMES - 1, 0), <, 0.001);
}

static void test_wiper_gains_no_artefacts(gconstpointer settings)
{
    assert_no_artefacts(settings, paint_wiper);
}

static void test_drops_on_glass_gain_no_artefacts(gconstpointer settings)
{
    assert_no_artefacts(settings, paint_drops_on_glass);
}

#define GLITTER_WIDTH 96
#define GLITTER_HEIGHT 96

/* A moving camera, and wet ground whose glints are all new in the frame of a jolt. */
static void paint_glitter(Scene *scene, int frame)
{
    g_autoptr(Scene) moved = scene_new(WIDTH, HEIGHT, 1, 0, 3.0 * frame);
    memcpy(scene->planes[0], moved->planes[0], (size_t)WIDTH * HEIGHT);
    g_autoptr(GRand) random = g_rand_new_with_seed(frame == CHANGE);
    scene_fill(scene, 0, 0, GLITTER_WIDTH, GLITTER_HEIGHT, 60);
    for (int i = 0; i < 300; i++) {
        double x = g_rand_double_range(random, 0, GLITTER_WIDTH);
        double y = g_rand_double_range(random, 0, GLITTER_HEIGHT);
        scene_draw_line(scene, x, y, x + 1, y + 6, 0.7, 160);
    }
}

static void test_glitter_does_not_flicker(gconstpointer settings)
{
    g_auto(Trial) trial = run_trial(settings, STEADY_RAIN, paint_glitter, NULL);
    const uint8_t *dry = clip_frame(trial.dry, CHANGE)->frame.data[0];
    const uint8_t *output = clip_frame(trial.output, CHANGE)->frame.data[0];
    double dimming = 0;
    for (int y = 0; y < GLITTER_HEIGHT; y++)
        for (int x = 0; x < GLITTER_WIDTH; x++)
            dimming += dry[y * WIDTH + x] - output[y * WIDTH + x];
    g_assert_cmpfloat(dimming / GLITTER_WIDTH / GLITTER_HEIGHT, <, 7);
}

/* Each output is the next frame's reference, so a small bias could add up. */
static void test_no_drift(gconstpointer settings)
{
    enum {
        SIDE = 64,
        N_FRAMES = 10000,
        SPAN = 500,
    };
    DerainVideoInfo info = {DERAIN_FORMAT_GRAY8, SIDE, SIDE, false};
    g_autoptr(Scene) dry = scene_new(SIDE, SIDE, 1, 0, 0);
    g_autoptr(Buffer) buffer = buffer_new(&info, 0);
    DerainFilter *filter = derain_filter_new(&info, NULL);
    g_assert_true(derain_filter_configure(filter, settings, NULL));

    /* The slow network goes the whole way only with `-m slow`. */
    bool light = ((const DerainSettings *)settings)->network == DERAIN_NETWORK_LIGHT;
    int n_frames = light || g_test_slow() ? N_FRAMES : 2 * SPAN;
    double bias[N_FRAMES / SPAN] = {0};
    DerainReport report = {0};
    for (int i = 0; i < n_frames; i++) {
        g_autoptr(Scene) wet = scene_copy(dry);
        scene_add_noise(wet, 3, i);
        scene_add_rain(wet, STEADY_RAIN, i);
        derain_filter_push(filter, &(DerainFrame){{wet->planes[0]}, {SIDE}, 0});
        if (derain_filter_pull(filter, &buffer->frame, &report))
            for (int at = 0; at < SIDE * SIDE; at++)
                bias[i / SPAN] += buffer->frame.data[0][at] - dry->planes[0][at];
    }
    derain_filter_free(filter);

    g_assert_true(report.raining);
    for (int i = 0; i < n_frames / SPAN; i++) {
        g_assert_cmpfloat(fabs(bias[i]) / SPAN / SIDE / SIDE, <, 0.75);
        g_assert_cmpfloat(fabs(bias[i] - bias[0]) / SPAN / SIDE / SIDE, <, 0.1);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {
        {"clock", test_clock_stays_legible},
        {"number-plate", test_number_plate_stays_legible},
        {"ball", test_ball_keeps_its_brightness},
        {"small-people", test_small_people_stay},
        {"cut", test_cut_leaves_no_trace},
        {"exposure-step", test_exposure_step_leaves_no_trace},
        {"coloured-fringe", test_no_coloured_fringe_stays},
        {"white-rain", test_white_rain_leaves_colour_alone},
        {"wiper", test_wiper_gains_no_artefacts},
        {"drops-on-glass", test_drops_on_glass_gain_no_artefacts},
        {"glitter", test_glitter_does_not_flicker},
        {"drift", test_no_drift},
    };
    DerainSettings light = DERAIN_SETTINGS_DEFAULT, full = DERAIN_SETTINGS_DEFAULT;
    full.network = DERAIN_NETWORK_FULL;

    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_autofree char *light_path = g_strconcat("/harm/light/", tests[i].name, NULL);
        g_autofree char *full_path = g_strconcat("/harm/full/", tests[i].name, NULL);
        g_test_add_data_func(light_path, &light, tests[i].run);
        g_test_add_data_func(full_path, &full, tests[i].run);
    }
    return g_test_run();
}
