/* The order of frames, events and queries, and what each does to the held frame and the history. */
#include "support/oracle.h"

typedef struct {
    const char *name;
    const char *script;
    const char *log;    /* all that comes out, with no further input */
    const char *pixels; /* the calls to the library that give the same frames */
} Case;

static const Case CASES[] = {
    {"lookahead-holds-a-frame", "0 1 2", "0 1", NULL},
    {"no-frames", "eos", "eos", NULL},
    {"one-frame", "0 eos", "0 eos", "0"},
    {"tag-waits", "0 tag", "", NULL},
    {"custom-event-waits", "0 custom-downstream", "", NULL},
    {"out-of-band-overtakes", "0 custom-downstream-oob", "custom-downstream-oob", NULL},
    {"events-keep-their-place", "0 tag 1 custom-downstream 2 eos",
     "0 tag 1 custom-downstream 2 eos", "0 1 2"},
    {"drain", "0 1 tag drain", "0 1 tag drain", "0 1"},
    {"gap", "0 1 gap", "0 1 gap", "0 1"},
    {"segment-done", "0 1 segment-done", "0 1 segment-done", "0 1"},
    {"stream-group-done", "0 1 stream-group-done", "0 1 stream-group-done", "0 1"},
    {"gap-keeps-history", "0 1 gap 2 3 eos", "0 1 gap 2 3 eos", "0 1 drain 2 3"},
    {"drain-keeps-history", "0 1 drain 2 3 eos", "0 1 drain 2 3 eos", "0 1 drain 2 3"},
    {"segment-resets", "0 1 segment 2 3 eos", "0 1 segment 2 3 eos", "0 1 drain !2 3"},
    {"discont-resets", "0 1 !2 3 eos", "0 1 !2 3 eos", "0 1 drain !2 3"},
    {"stream-start-resets", "0 1 stream-start 2 3 eos", "0 1 stream-start 2 3 eos",
     "0 1 drain !2 3"},
    {"stream-after-eos", "0 1 eos stream-start segment 2 3 eos",
     "0 1 eos stream-start segment 2 3 eos", "0 1 drain !2 3"},
};

static void test_case(gconstpointer data)
{
    const Case *test = data;
    g_autoptr(Rig) rig = rig_new("");
    rig_play(rig, test->script);
    rig_expect(rig, test->log);
    rig_expect_silence(rig);
    Oracle oracle = oracle_for(rig);
    if (test->pixels)
        oracle_check(&oracle, rig, test->pixels);
}

static void test_history_shows_in_the_pixels(void)
{
    g_autoptr(Rig) rig = rig_new("");
    Oracle oracle = oracle_for(rig);
    g_assert_true(oracle_differs(&oracle, "0 1 2 3", &oracle, "0 1 drain 2 3"));
    g_assert_true(oracle_differs(&oracle, "0 1 drain 2 3", &oracle, "0 1 drain !2 3"));
}

static void test_flush(void)
{
    g_autoptr(Rig) rig = rig_new("");
    Oracle oracle = oracle_for(rig);
    rig_play(rig, "0 1 2");
    for (int i = 0; i < 2; i++)
        gst_buffer_unref(gst_harness_pull(rig->harness));

    rig_play(rig, "flush-start");
    g_assert_cmpint(rig_push(rig, 3), ==, GST_FLOW_FLUSHING);
    rig_play(rig, "flush-stop segment 4 5 eos");
    rig_expect(rig, "0 1 flush-start flush-stop segment 4 5 eos");
    oracle_check(&oracle, rig, "4 5");
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_ERROR), ==, 0);
}

static void test_flush_keeps_sticky_events(void)
{
    g_autoptr(Rig) rig = rig_new("");
    rig_stall(rig);
    rig_play(rig, "0 1");
    rig_expect(rig, "0");
    rig_set_caps(rig, VIDEO(NV12, 64, 48));
    rig_play(rig, "tag segment 2 eos flush");
    rig_resume(rig);

    rig_play(rig, "segment 3 eos");
    rig_expect(rig, "flush-start flush-stop caps segment tag 3 eos");
    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    g_assert_cmpuint(gst_buffer_get_size(output), ==, rig->info.size);
}

static void test_data_after_eos(void)
{
    g_autoptr(Rig) rig = rig_new("");
    rig_play(rig, "0 eos");
    rig_expect(rig, "0 eos");
    g_assert_cmpint(rig_push(rig, 1), ==, GST_FLOW_EOS);
    rig_play(rig, "flush segment 2 eos");
    rig_expect(rig, "flush-start flush-stop segment 2 eos");
}

static void test_gap_buffer(void)
{
    g_autoptr(Rig) rig = rig_new("view=rain");
    Oracle oracle = oracle_for(rig);
    oracle.settings.view = DERAIN_VIEW_RAIN;
    rig_play(rig, "0");
    g_autoptr(GstBuffer) picture =
        rig_frame(rig, 1); /* kept, so that no buffer takes its address */
    gst_harness_push(rig->harness, gst_buffer_ref(picture));
    rig_play(rig, "_2");
    rig_expect(rig, "0 1 _2");

    oracle_check(&oracle, rig, "0 1");
    g_autoptr(GstBuffer) sent = rig_frame(rig, 2);
    g_autoptr(GstBuffer) received = gst_harness_pull(rig->harness);
    g_assert_true(frames_equal(&rig->info, sent, received));
}

/* videorate flags its copies of a frame GAP. They must not bring the rain back. */
static void test_duplicate_flagged_gap(void)
{
    g_autoptr(Rig) rig = rig_new("");
    Oracle oracle = oracle_for(rig);
    rig_play(rig, "0");
    GstBuffer *frame = rig_frame(rig, 1), *duplicate = gst_buffer_copy(frame);
    GST_BUFFER_FLAG_SET(duplicate, GST_BUFFER_FLAG_GAP);
    gst_harness_push(rig->harness, frame);
    gst_harness_push(rig->harness, duplicate);
    rig_play(rig, "2 eos");
    oracle_check(&oracle, rig, "0 1 1 2");
}

static void start_segment(Rig *rig, double rate, GstSegmentFlags flags)
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.rate = rate;
    segment.flags = flags;
    segment.stop = 10 * PERIOD;
    gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
    rig_expect(rig, "segment");
}

static void test_reverse_playback(void)
{
    g_autoptr(Rig) rig = rig_new("");
    Oracle oracle = oracle_for(rig);
    start_segment(rig, -1, 0);
    rig_play(rig, "9 8 7 6 eos");
    rig_expect(rig, "9 8 7 6 eos");
    oracle_check(&oracle, rig, "9 8 7 6");
}

static void test_key_units(void)
{
    g_autoptr(Rig) rig = rig_new("");
    Oracle oracle = oracle_for(rig);
    start_segment(rig, 8, GST_SEGMENT_FLAG_TRICKMODE | GST_SEGMENT_FLAG_TRICKMODE_KEY_UNITS);
    rig_play(rig, "0 4 8");
    oracle_check(&oracle, rig, "0 drain !4 drain !8");
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *path = g_strconcat("/events/", CASES[i].name, NULL);
        g_test_add_data_func(path, &CASES[i], test_case);
    }
    g_test_add_func("/events/history-shows-in-the-pixels", test_history_shows_in_the_pixels);
    g_test_add_func("/events/flush", test_flush);
    g_test_add_func("/events/flush-keeps-sticky-events", test_flush_keeps_sticky_events);
    g_test_add_func("/events/data-after-eos", test_data_after_eos);
    g_test_add_func("/events/gap-buffer", test_gap_buffer);
    g_test_add_func("/events/duplicate-flagged-gap", test_duplicate_flagged_gap);
    g_test_add_func("/events/reverse-playback", test_reverse_playback);
    g_test_add_func("/events/key-units", test_key_units);
    return tests_run();
}
