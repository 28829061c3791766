/* The latency that the element declares, and when it says that this has changed. */
#include "support/rig.h"

#define NONE GST_CLOCK_TIME_NONE
#define UPSTREAM (7 * GST_MSECOND)

typedef struct {
    GstClockTime min, max;
} Range;

static GstPadProbeReturn answer(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe, gpointer data)
{
    if (GST_QUERY_TYPE(probe->data) != GST_QUERY_LATENCY)
        return GST_PAD_PROBE_OK;
    gst_query_set_latency(probe->data, TRUE, UPSTREAM, *(const GstClockTime *)data);
    return GST_PAD_PROBE_HANDLED;
}

static Range query_range(const char *properties, GstClockTime upstream_max)
{
    g_autoptr(Rig) rig = rig_new_full(properties, SMALL, true);
    gst_pad_add_probe(rig->harness->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer,
                      &upstream_max, NULL);
    g_autoptr(GstQuery) query = gst_query_new_latency();
    g_assert_true(gst_pad_query(rig->srcpad, query));
    Range range;
    gboolean live;
    gst_query_parse_latency(query, &live, &range.min, &range.max);
    g_assert_true(live);
    return range;
}

static void test_query(void)
{
    static const struct {
        const char *properties;
        GstClockTime upstream_max;
        Range expected;
    } CASES[] = {
        {"", NONE, {UPSTREAM + 2 * PERIOD, NONE}},
        {"", UPSTREAM, {UPSTREAM + 2 * PERIOD, UPSTREAM + 4 * PERIOD}},
        {"strength=0", UPSTREAM, {UPSTREAM + 2 * PERIOD, UPSTREAM + 4 * PERIOD}},
        {"lookahead=0", UPSTREAM, {UPSTREAM + PERIOD, UPSTREAM + 4 * PERIOD}},
        {"max-size-buffers=9", UPSTREAM, {UPSTREAM + 2 * PERIOD, UPSTREAM + 10 * PERIOD}},
        {"max-size-buffers=1", UPSTREAM, {UPSTREAM + 2 * PERIOD, UPSTREAM + 3 * PERIOD}},
        {"overload=drop", NONE, {UPSTREAM + 2 * PERIOD, 4 * PERIOD}},
        {"overload=drop", UPSTREAM, {UPSTREAM + 2 * PERIOD, UPSTREAM + 2 * PERIOD}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Range range = query_range(CASES[i].properties, CASES[i].upstream_max);
        g_assert_cmpuint(range.min, ==, CASES[i].expected.min);
        g_assert_cmpuint(range.max, ==, CASES[i].expected.max);
    }
}

/* As applications do, and which would deadlock if the element held a lock. */
static GstBusSyncReply query_at_once(GstBus *bus G_GNUC_UNUSED, GstMessage *message, gpointer data)
{
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_LATENCY)
        gst_harness_query_latency(data);
    return GST_BUS_PASS;
}

static void test_message(void)
{
    g_autoptr(Rig) rig = rig_new_full("", SMALL, true);
    gst_bus_set_sync_handler(rig->bus, query_at_once, rig->harness, NULL);
    rig_count_messages(rig, GST_MESSAGE_LATENCY);

    g_object_set(rig->element, "lookahead", 1, "strength", 0.0, NULL);
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_LATENCY), ==, 0);
    g_object_set(rig->element, "lookahead", 0, NULL);
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_LATENCY), ==, 1);
    rig_set_caps(rig, SMALL ", framerate=5/1");
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_LATENCY), ==, 1);
    g_assert_cmpuint(gst_harness_query_latency(rig->harness), ==, GST_SECOND / 5);
}

static void push_at(Rig *rig, GstClockTime pts, GstClockTime duration)
{
    GstBuffer *buffer = rig_frame(rig, 0);
    GST_BUFFER_PTS(buffer) = pts;
    GST_BUFFER_DURATION(buffer) = duration;
    g_assert_cmpint(gst_harness_push(rig->harness, buffer), ==, GST_FLOW_OK);
}

static Rig *camera_rig(const char *caps)
{
    return rig_new_full("lookahead=0 strength=0", caps, true);
}

static void test_no_frame_rate(void)
{
    g_autoptr(Rig) by_duration = camera_rig(SMALL ", framerate=0/1");
    g_assert_cmpuint(gst_harness_query_latency(by_duration->harness), ==, GST_SECOND / 30);
    push_at(by_duration, NONE, 100 * GST_MSECOND);
    g_assert_cmpuint(gst_harness_query_latency(by_duration->harness), ==, 100 * GST_MSECOND);

    g_autoptr(Rig) by_timestamps = camera_rig(SMALL ", framerate=0/1");
    push_at(by_timestamps, 0, NONE);
    push_at(by_timestamps, 200 * GST_MSECOND, NONE);
    g_assert_cmpuint(gst_harness_query_latency(by_timestamps->harness), ==, 200 * GST_MSECOND);
}

static void test_camera_slows_in_the_dark(void)
{
    g_autoptr(Rig) rig = camera_rig(SMALL);
    for (int i = 0; i < 60; i++)
        push_at(rig, i * 3 * PERIOD, PERIOD);
    g_assert_cmpfloat_with_epsilon(gst_harness_query_latency(rig->harness), 3.0 * PERIOD,
                                   0.75 * PERIOD);
}

static void test_bursts_change_nothing(void)
{
    g_autoptr(Rig) rig = camera_rig(SMALL);
    rig_count_messages(rig, GST_MESSAGE_LATENCY);
    for (int i = 0; i < 60; i++)
        push_at(rig, i / 3 * 3 * PERIOD + i % 3 * GST_MSECOND, NONE);
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_LATENCY), ==, 0);
}

static void test_outage_is_no_frame_rate(void)
{
    g_autoptr(Rig) rig = camera_rig(SMALL);
    push_at(rig, 0, PERIOD);
    push_at(rig, 600 * GST_SECOND, PERIOD);
    g_assert_cmpuint(gst_harness_query_latency(rig->harness), <, 2 * PERIOD);
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    g_test_add_func("/latency/query", test_query);
    g_test_add_func("/latency/message", test_message);
    g_test_add_func("/latency/no-frame-rate", test_no_frame_rate);
    g_test_add_func("/latency/camera-slows-in-the-dark", test_camera_slows_in_the_dark);
    g_test_add_func("/latency/bursts-change-nothing", test_bursts_change_nothing);
    g_test_add_func("/latency/outage-is-no-frame-rate", test_outage_is_no_frame_rate);
    return tests_run();
}
