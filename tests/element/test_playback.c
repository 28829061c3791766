/* gst-validate's scenarios, in real pipelines: a sink must see what it sees behind `identity`. */
#include "support/rig.h"

#define FLUSH GST_SEEK_FLAG_FLUSH
#define LENGTH 30 /* frames */

typedef void (*Scenario)(GstElement *pipeline);

static void seek(GstElement *pipeline, double rate, GstSeekFlags flags, int start, int stop)
{
    g_assert_true(gst_element_seek(pipeline, rate, GST_FORMAT_TIME, flags, GST_SEEK_TYPE_SET,
                                   start * PERIOD, GST_SEEK_TYPE_SET, stop * PERIOD));
    g_assert_cmpint(gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), ==,
                    GST_STATE_CHANGE_SUCCESS);
}

static void play_out(GstElement *pipeline)
{
    set_state(pipeline, GST_STATE_PLAYING);
    await_message(pipeline, GST_MESSAGE_EOS);
    set_state(pipeline, GST_STATE_PAUSED);
}

static void seek_forward(GstElement *pipeline)
{
    seek(pipeline, 1, FLUSH, 20, LENGTH);
    play_out(pipeline);
}

static void seek_backward(GstElement *pipeline)
{
    seek_forward(pipeline);
    seek(pipeline, 1, FLUSH, 5, LENGTH);
    play_out(pipeline);
}

static void seek_with_stop(GstElement *pipeline)
{
    seek(pipeline, 1, FLUSH, 5, 12);
    play_out(pipeline);
}

static void scrub_forward_seeking(GstElement *pipeline)
{
    for (int frame = 0; frame < LENGTH; frame++)
        seek(pipeline, 1, FLUSH, frame, LENGTH);
}

static void fast_forward(GstElement *pipeline)
{
    for (int rate = 2; rate <= 8; rate *= 2) {
        seek(pipeline, rate, FLUSH, 0, LENGTH);
        play_out(pipeline);
    }
}

static void reverse_playback(GstElement *pipeline)
{
    seek(pipeline, -1, FLUSH, 0, LENGTH);
    play_out(pipeline);
}

static void pause_resume(GstElement *pipeline)
{
    seek(pipeline, 1, FLUSH, 0, LENGTH);
    for (int i = 0; i < 10; i++) {
        set_state(pipeline, GST_STATE_PLAYING);
        set_state(pipeline, GST_STATE_PAUSED);
    }
    play_out(pipeline);
}

static void change_state_intensive(GstElement *pipeline)
{
    for (int i = 0; i < 20; i++) {
        set_state(pipeline, i % 2 ? GST_STATE_NULL : GST_STATE_READY);
        set_state(pipeline, GST_STATE_PAUSED);
    }
    seek_forward(pipeline);
}

/* Notes each frame once, whether the sink first meets it prerolling or playing. */
static GstPadProbeReturn note_frame(GstPad *pad, GstPadProbeInfo *probe, gpointer log)
{
    g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    g_string_append_printf(log, "%gx%d ", segment->rate,
                           (int)(GST_BUFFER_PTS(probe->data) / PERIOD));
    return GST_PAD_PROBE_OK;
}

static char *run(const char *filter, Scenario scenario)
{
    g_autoptr(GstElement) pipeline =
        launch("videotestsrc pattern=snow ! " SMALL " ! %s ! fakesink name=sink", filter);
    GString *log = g_string_new(NULL);
    add_probe(child(pipeline, "sink"), "sink", GST_PAD_PROBE_TYPE_BUFFER, note_frame, log);
    set_state(pipeline, GST_STATE_PAUSED);
    scenario(pipeline);
    set_state(pipeline, GST_STATE_NULL);
    return g_string_free(log, FALSE);
}

static void test_scenario(gconstpointer scenario)
{
    g_autofree char *expected = run("identity", (Scenario)scenario);
    g_autofree char *ahead = run("derain", (Scenario)scenario);
    g_autofree char *prompt = run("derain lookahead=0", (Scenario)scenario);
    g_assert_cmpuint(strlen(expected), >, 20);
    g_assert_cmpstr(ahead, ==, expected);
    g_assert_cmpstr(prompt, ==, expected);
}

#define ADD(scenario) g_test_add_data_func("/playback/" #scenario, scenario, test_scenario)

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    ADD(seek_forward);
    ADD(seek_backward);
    ADD(seek_with_stop);
    ADD(scrub_forward_seeking);
    ADD(fast_forward);
    ADD(reverse_playback);
    ADD(pause_resume);
    ADD(change_state_intensive);
    return tests_run();
}
