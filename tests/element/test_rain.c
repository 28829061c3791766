/* Rain taken out, and rain as a signal. */
#include "support/rig.h"

#define YARD VIDEO(I420, 256, 144)

static double rain_level(Rig *rig)
{
    double level;
    g_object_get(rig->element, "rain-level", &level, NULL);
    return level;
}

/* Pulls frame `index`, and gives the share of its rain that is left. */
static double rain_left(Rig *rig, int index)
{
    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    g_autoptr(GstBuffer) wet = frame_new(&rig->info, index, true);
    g_autoptr(GstBuffer) dry = frame_new(&rig->info, index, false);
    g_assert_cmpuint(GST_BUFFER_OFFSET(output), ==, index);
    if (GST_VIDEO_INFO_HAS_ALPHA(&rig->info))
        g_assert_cmpfloat(frames_distance(&rig->info, output, wet, 3), ==, 0);
    return frames_distance(&rig->info, output, dry, 0) / frames_distance(&rig->info, wet, dry, 0);
}

static void test_removed_in_every_format(void)
{
    g_autoptr(GstElement) derain = launch("derain");
    g_autoptr(GstCaps) caps =
        gst_pad_template_get_caps(gst_element_get_pad_template(derain, "sink"));
    const GValue *formats = gst_structure_get_value(gst_caps_get_structure(caps, 0), "format");
    for (guint i = 0; i < gst_value_list_get_size(formats); i++) {
        const char *format = g_value_get_string(gst_value_list_get_value(formats, i));
        g_autofree char *text = g_strconcat(YARD ", format=", format, NULL);
        g_autoptr(Rig) rig = rig_new_full("", text, false);
        rig_play(rig, "0 1 2 3");
        rain_left(rig, 0);
        rain_left(rig, 1);
        double left = rain_left(rig, 2);
        if (left > 0.4)
            g_error("%.0f%% of the rain is left in %s", 100 * left, format);
    }
}

static void test_starts_awake(void)
{
    g_autoptr(Rig) rig = rig_new_full("", YARD, false);
    rig_play(rig, "0 1");
    g_assert_cmpfloat(rain_left(rig, 0), <, 0.5);
}

static void test_wakes_within_two_frames(void)
{
    g_autoptr(Rig) rig = rig_new_full("", YARD, false);
    rig->dry = true;
    rig_play_range(rig, 0, 99);
    rig->dry = false;
    rig_play_range(rig, 100, 102);

    g_autoptr(GstBuffer) dry = frame_new(&rig->info, 0, false);
    for (int i = 0; i < 100; i++) {
        g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
        g_assert_true(frames_equal(&rig->info, output, dry));
    }
    rain_left(rig, 100);
    g_assert_cmpfloat(rain_left(rig, 101), <, 0.4);
}

/* A leaky queue upstream marks each drop DISCONT. */
static void test_frequent_resets(void)
{
    g_autoptr(Rig) rig = rig_new_full("", YARD, false);
    rig_play(rig, "0 1 2 !3 4 5 !6 7 8 !9 10 11 !12 13 !14 15 !16 17 eos");
    for (int i = 0; i < 18; i++)
        g_assert_cmpfloat(rain_left(rig, i), <, 0.5);
}

static void test_silent_by_default(void)
{
    g_autoptr(Rig) rig = rig_new_full("", YARD, false);
    rig_play_range(rig, 0, 29);
    rig_play(rig, "drain");
    g_assert_cmpfloat(rain_level(rig), >, 0.1);
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_ELEMENT), ==, 0);
}

static void test_messages(void)
{
    enum {
        START = 60,
        STOP = 110,
        END = 700
    };
    g_autoptr(Rig) rig = rig_new_full("post-messages=true", YARD, false);
    gst_harness_set_drop_buffers(rig->harness, TRUE);
    for (int i = 0; i < END; i++) {
        rig->dry = i < START || i >= STOP;
        rig_push(rig, i);
    }
    rig_play(rig, "drain");
    g_assert_cmpfloat(rain_level(rig), <, 0.01);

    int changes = 0, ticks = 0;
    gboolean was_raining = FALSE;
    for (GstMessage *message; (message = gst_bus_pop_filtered(rig->bus, GST_MESSAGE_ELEMENT));) {
        double level;
        gboolean raining;
        guint64 time;
        g_assert_true(gst_message_has_name(message, "derain"));
        g_assert_true(gst_structure_get(gst_message_get_structure(message), "rain-level",
                                        G_TYPE_DOUBLE, &level, "raining", G_TYPE_BOOLEAN, &raining,
                                        "running-time", G_TYPE_UINT64, &time, NULL));
        gst_message_unref(message);
        g_assert_true(level >= 0 && level <= 1);
        g_assert_true(time % GST_SECOND == 0 || raining != was_raining);
        if (raining && !was_raining)
            g_assert_true(time >= START * PERIOD && time < START * PERIOD + GST_SECOND);
        if (!raining && was_raining)
            g_assert_cmpuint(time, >=, STOP * PERIOD);
        ticks += time % GST_SECOND == 0;
        changes += raining != was_raining;
        was_raining = raining;
    }
    g_assert_cmpint(ticks, ==, END * PERIOD / GST_SECOND);
    g_assert_cmpint(changes, ==, 2);
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    g_test_add_func("/rain/removed-in-every-format", test_removed_in_every_format);
    g_test_add_func("/rain/starts-awake", test_starts_awake);
    g_test_add_func("/rain/wakes-within-two-frames", test_wakes_within_two_frames);
    g_test_add_func("/rain/frequent-resets", test_frequent_resets);
    g_test_add_func("/rain/silent-by-default", test_silent_by_default);
    g_test_add_func("/rain/messages", test_messages);
    return tests_run();
}
