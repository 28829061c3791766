/* Which frames serve as references. The model weighs the first by 3/4 and the second by 1/4, so
 * one pixel's output tells what they were. */
#include "clip.h"

#define SIDE 64
#define PLAIN 100

static void add_frame(Clip *clip, int background, int spot)
{
    g_autoptr(Scene) scene = scene_new(SIDE, SIDE, 0, 0, 0);
    scene_fill(scene, 0, 0, SIDE, SIDE, background);
    scene_fill(scene, 20, 20, 1, 1, background + spot);
    clip_add(clip, DERAIN_FORMAT_GRAY8, scene);
}

static Clip *clip_of_spots(const int *spots, int count)
{
    Clip *clip = clip_new();
    for (int i = 0; i < count; i++)
        add_frame(clip, PLAIN, spots[i]);
    return clip;
}
#define SPOTS(...) clip_of_spots((int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__} / sizeof(int))

static int spot_of(const Buffer *buffer)
{
    return buffer_sample(buffer, 0, 20, 20) - buffer_sample(buffer, 0, 0, 0);
}

static int output_spot(const Clip *input, int lookahead, int index)
{
    DerainSettings settings = settings_with_model("references");
    settings.lookahead = lookahead;
    g_autoptr(Clip) output = clip_filter(input, settings);
    return spot_of(clip_frame(output, index));
}

static int blended(int first, int second)
{
    return (3 * first + second) / 4;
}

static void test_previous_output_and_next_input(void)
{
    g_autoptr(Clip) input = SPOTS(60, 20, 100, 40);
    g_assert_cmpint(output_spot(input, 1, 0), ==, 20); /* one reference serves as both */
    g_autoptr(Clip) rising = SPOTS(0, 64, 16, 100, 32);
    g_assert_cmpint(output_spot(rising, 1, 1), ==, blended(0, 16));
    g_assert_cmpint(output_spot(input, 1, 2), ==, blended(20, 40));
}

static void test_without_a_next_frame(void)
{
    g_autoptr(Clip) input = SPOTS(16, 64, 100);
    g_assert_cmpint(output_spot(input, 0, 1), ==, 16);
    g_assert_cmpint(output_spot(input, 0, 2), ==, blended(16, 16));
    g_autoptr(Clip) falling = SPOTS(48, 16, 100);
    g_assert_cmpint(output_spot(falling, 0, 2), ==, blended(16, 48));
    g_assert_cmpint(output_spot(falling, 1, 2), ==, blended(16, 48));
}

static void test_small_changes_are_remembered(void)
{
    static const int cases[][2] = {{12, 3}, {15, 4}, {16, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        /* The third spot is under its references, and comes out as it is, in rain. */
        g_autoptr(Clip) input = SPOTS(cases[i][0], 60, 0, 100, 47);
        clip_frame(input, 2)->memory[0][40 * SIDE + 40] = 200;
        g_assert_cmpint(output_spot(input, 0, 2), ==, 0);
        g_assert_cmpint(output_spot(input, 0, 3), ==, blended(cases[i][1], 60));
    }
}

static void test_repeat_repeats_the_output(void)
{
    g_autoptr(Clip) input = SPOTS(16, 0, 100, 100, 100, 60, 8);
    /* The next frame is no reference, so the one before the previous stands in. */
    for (int i = 2; i <= 4; i++)
        g_assert_cmpint(output_spot(input, 1, i), ==, blended(0, 16));
}

static void test_retouched_repeat(void)
{
    g_autoptr(Clip) input = clip_new();
    for (int i = 0; i < 6; i++) {
        g_autoptr(Scene) scene = scene_new(SIDE, SIDE, 1, 0, 0);
        scene_add_rain(scene, STEADY_RAIN, MIN(i, 3) + (i == 5));
        if (i == 4) {
            scene_add_noise(scene, 1, 0);
            scene->planes[0][0] += 5;
        }
        clip_add(input, DERAIN_FORMAT_GRAY8, scene);
    }
    g_autoptr(Clip) output = clip_filter(input, settings_with_model("references"));
    g_assert_false(buffer_equal(clip_frame(input, 3), clip_frame(output, 3)));
    for (int at = 0; at < SIDE * SIDE; at++)
        g_assert_cmpint(clip_frame(input, 4)->memory[0][at] - clip_frame(output, 4)->memory[0][at],
                        ==,
                        clip_frame(input, 3)->memory[0][at] - clip_frame(output, 3)->memory[0][at]);
}

static void test_discont_parts_the_frames(void)
{
    g_autoptr(Clip) input = SPOTS(16, 100, 0, 80, 32);
    clip_frame(input, 2)->frame.flags = clip_frame(input, 3)->frame.flags = DERAIN_FRAME_DISCONT;
    g_assert_cmpint(output_spot(input, 1, 1), ==, 16);
    g_assert_cmpint(output_spot(input, 1, 3), ==, 32);
    g_assert_cmpint(output_spot(input, 0, 3), ==, 80);
}

static void test_exposure_step_is_no_reference(void)
{
    g_autoptr(Clip) input = SPOTS(16, 100);
    add_frame(input, PLAIN + 10, 80);
    add_frame(input, PLAIN + 10, 32);
    g_assert_cmpint(output_spot(input, 1, 1), ==, 16);
    g_assert_cmpint(output_spot(input, 1, 2), ==, 32);
    g_assert_cmpint(output_spot(input, 0, 2), ==, 80);
}

/* This model takes out whatever is brighter than a reference, so only the cut's detection helps. */
static void test_cut_is_no_reference(void)
{
    for (int lookahead = 0; lookahead <= 1; lookahead++) {
        for (unsigned other = 2; other < 8; other++) {
            g_autoptr(Clip) input = clip_new();
            for (int i = 0; i < 5; i++) {
                g_autoptr(Scene) scene = scene_new(160, 96, i < 3 ? 1 : other, 0, 0);
                scene_add_noise(scene, 2, i);
                clip_add(input, DERAIN_FORMAT_I420, scene);
            }
            DerainSettings settings = settings_with_model("references");
            settings.lookahead = lookahead;
            g_autoptr(Clip) output = clip_filter(input, settings);
            for (int i = 2; i < 5; i++)
                g_assert_cmpfloat(buffer_distance(clip_frame(input, i), clip_frame(output, i), 0),
                                  <, 3);
        }
    }
}

static void test_drain_keeps_history_and_flush_does_not(void)
{
    g_autoptr(Clip) input = SPOTS(48, 16, 100, 0);
    g_autoptr(Buffer) output = buffer_new(&clip_frame(input, 0)->info, 0);
    DerainSettings settings = settings_with_model("references");
    DerainFilter *filter = derain_filter_new(&output->info, NULL);
    g_assert_true(derain_filter_configure(filter, &settings, NULL));

    for (int i = 0; i < 4; i++) {
        derain_filter_push(filter, &clip_frame(input, i)->frame);
        g_assert_true(derain_filter_ready(filter) == (i > 0));
        if (i == 1 || i == 2)
            derain_filter_drain(filter);
    }
    for (int i = 0; i < 3; i++)
        g_assert_true(derain_filter_pull(filter, &output->frame, NULL));
    g_assert_cmpint(spot_of(output), ==, blended(16, 48));
    g_assert_false(derain_filter_pull(filter, &output->frame, NULL));

    derain_filter_flush(filter);
    derain_filter_drain(filter);
    g_assert_false(derain_filter_ready(filter));
    derain_filter_push(filter, &clip_frame(input, 2)->frame);
    derain_filter_push(filter, &clip_frame(input, 0)->frame);
    g_assert_true(derain_filter_pull(filter, &output->frame, NULL));
    g_assert_cmpint(spot_of(output), ==, 48);
    derain_filter_free(filter);
}

static void test_only_a_photo_is_filtered_alone(void)
{
    g_autoptr(Clip) photo = clip_new_pan(DERAIN_FORMAT_I420, 160, 96, 1, STEADY_RAIN);
    g_autoptr(Clip) dry = clip_new_pan(DERAIN_FORMAT_I420, 160, 96, 1, (Rain){0});
    g_autoptr(Clip) video = clip_new_pan(DERAIN_FORMAT_I420, 160, 96, 3, STEADY_RAIN);
    clip_frame(video, 2)->frame.flags = DERAIN_FRAME_DISCONT;
    for (int i = 0; i < 4; i++) {
        DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
        settings.network = i % 2;
        settings.lookahead = i / 2;
        g_autoptr(Clip) cleaned = clip_filter(photo, settings);
        g_assert_cmpfloat(buffer_distance(clip_frame(cleaned, 0), clip_frame(dry, 0), 0), <,
                          0.8 * buffer_distance(clip_frame(photo, 0), clip_frame(dry, 0), 0));
        g_autoptr(Clip) output = clip_filter(video, settings);
        g_assert_true(buffer_equal(clip_frame(output, 2), clip_frame(video, 2)));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/history/both-sides", test_previous_output_and_next_input);
    g_test_add_func("/history/no-next-frame", test_without_a_next_frame);
    g_test_add_func("/history/memory", test_small_changes_are_remembered);
    g_test_add_func("/history/repeat", test_repeat_repeats_the_output);
    g_test_add_func("/history/retouched-repeat", test_retouched_repeat);
    g_test_add_func("/history/discont", test_discont_parts_the_frames);
    g_test_add_func("/history/exposure-step", test_exposure_step_is_no_reference);
    g_test_add_func("/history/cut", test_cut_is_no_reference);
    g_test_add_func("/history/drain-and-flush", test_drain_keeps_history_and_flush_does_not);
    g_test_add_func("/history/photo", test_only_a_photo_is_filtered_alone);
    return g_test_run();
}
