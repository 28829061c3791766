/* The `overload` and `stats` properties, and QoS. No test here depends on the machine's speed. */
#include "support/oracle.h"

#define TOO_FAST SMALL ", framerate=1000000/1"
#define LEISURELY SMALL ", framerate=1/10"

static void assert_quality(Rig *rig, const char *expected)
{
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(rig->element, "stats", &stats, NULL);
    g_assert_cmpstr(gst_structure_get_string(stats, "quality"), ==, expected);
}

static void assert_counts(Rig *rig, guint64 filtered, guint64 dropped)
{
    g_assert_cmpuint(stats_count(rig->element, "filtered"), ==, filtered);
    g_assert_cmpuint(stats_count(rig->element, "dropped"), ==, dropped);
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, filtered);
}

static void report_late(Rig *rig, GstClockTime timestamp, GstClockTimeDiff jitter)
{
    gst_harness_push_upstream_event(
        rig->harness, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 1.5, jitter, timestamp));
}

static void test_file_is_never_skimped(gconstpointer properties)
{
    g_autoptr(Rig) rig = rig_new_full(properties, TOO_FAST, false);
    Oracle oracle = oracle_for(rig);
    report_late(rig, 0, GST_SECOND);
    rig_play(rig, "0 1 2 3 4 5 6 7 drain");
    assert_counts(rig, 8, 0);
    g_assert_cmpuint(stats_count(rig->element, "degraded"), ==, 0);
    g_assert_cmpuint(stats_count(rig->element, "time-per-frame"), >, 0);
    oracle_check(&oracle, rig, "0 1 2 3 4 5 6 7");
}

static void test_live_source_can_wait(void)
{
    g_autoptr(Rig) rig = rig_new_full("overload=wait", TOO_FAST, true);
    rig_play(rig, "0 1 2 3 4 5 6 7 drain");
    assert_counts(rig, 8, 0);
    assert_quality(rig, "as-set");
}

static void test_degrades_and_recovers(void)
{
    g_autoptr(Rig) rig = rig_new_full("network=full", TOO_FAST, true);
    rig_play(rig, "0 1 2 3 4 5 6 7 drain");
    assert_counts(rig, 8, 0);
    assert_quality(rig, "unfiltered");
    g_assert_cmpuint(stats_count(rig->element, "degraded"), ==, 8); /* the first ran out of time */

    g_autoptr(GstMessage) message = rig_message(rig, GST_MESSAGE_QOS);
    int quality;
    guint64 processed, dropped;
    gst_message_parse_qos_values(message, NULL, NULL, &quality);
    gst_message_parse_qos_stats(message, NULL, &processed, &dropped);
    g_assert_cmpint(quality, <, 1000000);
    g_assert_cmpuint(processed, ==, 1);
    g_assert_cmpuint(dropped, ==, 0);

    rig_set_caps(rig, LEISURELY);
    rig_play(rig, "segment");
    rig_play_range(rig, 0, 199);
    rig_play(rig, "drain");
    assert_counts(rig, 208, 0);
    assert_quality(rig, "as-set");
}

static void test_new_settings_start_from_the_top(void)
{
    g_autoptr(Rig) rig = rig_new_full("network=full", TOO_FAST, true);
    rig_play(rig, "0 1 2 drain");
    assert_quality(rig, "unfiltered");
    rig_set_caps(rig, LEISURELY);
    gst_util_set_object_arg(G_OBJECT(rig->element), "network", "light");
    rig_play(rig, "segment 0 drain");
    assert_quality(rig, "as-set");
}

static void test_drops_when_full(void)
{
    g_autoptr(Rig) rig = rig_new_full("overload=drop", LEISURELY, true);
    rig_stall(rig);
    rig_play(rig, "0 1");
    rig_expect(rig, "0");
    rig_play(rig, "2 3 4 tag 5 custom-downstream");
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_QOS), ==, 2);

    rig_resume(rig);
    rig_play(rig, "drain 6 7 drain");
    rig_expect(rig, "1 2 3 tag custom-downstream drain !6 7 drain");
    assert_counts(rig, 6, 2);
    assert_quality(rig, "as-set");
}

/* Only the sink's reports make it drop: the queue is too long to fill or to grow stale. */
static Rig *obedient_rig(void)
{
    return rig_new_full("overload=drop max-size-buffers=1000", SMALL, true);
}

static void test_drops_late_frames(void)
{
    g_autoptr(Rig) rig = obedient_rig();
    while (gst_harness_upstream_events_in_queue(rig->harness))
        gst_event_unref(gst_harness_pull_upstream_event(rig->harness));
    report_late(rig, PERIOD, PERIOD); /* so the first useful frame is 1 + 2 + 1 */
    g_autoptr(GstEvent) forwarded = gst_harness_pull_upstream_event(rig->harness);
    g_assert_cmpint(GST_EVENT_TYPE(forwarded), ==, GST_EVENT_QOS);

    rig_play(rig, "2 3 4 5 drain");
    rig_expect(rig, "!4 5 drain");
    for (guint64 i = 1; i <= 2; i++) {
        g_autoptr(GstMessage) message = rig_message(rig, GST_MESSAGE_QOS);
        guint64 running_time, dropped;
        gst_message_parse_qos(message, NULL, &running_time, NULL, NULL, NULL);
        gst_message_parse_qos_stats(message, NULL, NULL, &dropped);
        g_assert_cmpuint(running_time, ==, (i + 1) * PERIOD);
        g_assert_cmpuint(dropped, ==, i);
    }
}

static void test_jitter_is_capped(void)
{
    g_autoptr(Rig) rig = obedient_rig();
    report_late(rig, 0, 100 * GST_SECOND);
    rig_play(rig, "24 25 27 drain");
    rig_expect(rig, "!27 drain");
}

static void test_qos_is_forgotten(gconstpointer script)
{
    g_autoptr(Rig) rig = obedient_rig();
    report_late(rig, 0, GST_SECOND);
    rig_play(rig, script);
    assert_counts(rig, 2, 0);
}

static void test_qos_goes_by_running_time(void)
{
    g_autoptr(Rig) rig = obedient_rig();
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.rate = -1;
    segment.stop = 10 * PERIOD;
    gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
    rig_play(rig, "drain");
    report_late(rig, 0, PERIOD);
    rig_play(rig, "9 8 7 6 drain");
    rig_expect(rig, "segment drain !7 6 drain");
}

static void test_qos_needs_a_time(void)
{
    g_autoptr(Rig) rig = obedient_rig();
    report_late(rig, 0, GST_SECOND);
    GstBuffer *untimed = rig_frame(rig, 0);
    GST_BUFFER_PTS(untimed) = GST_CLOCK_TIME_NONE;
    gst_harness_push(rig->harness, untimed);

    GstSegment bytes;
    gst_segment_init(&bytes, GST_FORMAT_BYTES);
    gst_harness_push_event(rig->harness, gst_event_new_segment(&bytes));
    rig_play(rig, "drain");
    report_late(rig, 0, GST_SECOND);
    rig_play(rig, "1 drain");
    assert_counts(rig, 2, 0);
}

static void test_stats_restart(void)
{
    g_autoptr(Rig) rig = rig_new("");
    rig_play(rig, "0 1 drain");
    set_state(rig->element, GST_STATE_READY);
    g_assert_cmpuint(stats_count(rig->element, "filtered"), ==, 2);
    set_state(rig->element, GST_STATE_PAUSED);
    g_assert_cmpuint(stats_count(rig->element, "filtered"), ==, 0);
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    g_test_add_data_func("/overload/file/auto", "", test_file_is_never_skimped);
    g_test_add_data_func("/overload/file/wait", "overload=wait", test_file_is_never_skimped);
    g_test_add_data_func("/overload/file/drop", "overload=drop", test_file_is_never_skimped);
    g_test_add_func("/overload/live-source-can-wait", test_live_source_can_wait);
    g_test_add_func("/overload/degrades-and-recovers", test_degrades_and_recovers);
    g_test_add_func("/overload/new-settings", test_new_settings_start_from_the_top);
    g_test_add_func("/overload/drops-when-full", test_drops_when_full);
    g_test_add_func("/overload/drops-late-frames", test_drops_late_frames);
    g_test_add_func("/overload/jitter-is-capped", test_jitter_is_capped);
    g_test_add_data_func("/overload/qos-reset/segment", "segment 0 1 drain", test_qos_is_forgotten);
    g_test_add_data_func("/overload/qos-reset/flush", "flush segment 0 1 drain",
                         test_qos_is_forgotten);
    g_test_add_func("/overload/qos-goes-by-running-time", test_qos_goes_by_running_time);
    g_test_add_func("/overload/qos-needs-a-time", test_qos_needs_a_time);
    g_test_add_func("/overload/stats-restart", test_stats_restart);
    return tests_run();
}
