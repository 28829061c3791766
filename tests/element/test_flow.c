/* The queue's limit, blocked callers, and downstream's failures. */
#include "support/rig.h"

/* Frame 0 waits at the sink, and 1 to 3 fill the queue. */
static Rig *full_rig(void)
{
    Rig *rig = rig_new("");
    rig_stall(rig);
    rig_play(rig, "0 1 2 3");
    rig_expect(rig, "0");
    return rig;
}

static int join(GThread *thread)
{
    return GPOINTER_TO_INT(g_thread_join(thread));
}

static void await_pause(Rig *rig)
{
    while (gst_pad_get_task_state(rig->srcpad) != GST_TASK_PAUSED)
        g_usleep(1000);
}

static void test_full_queue_blocks_frames_only(void)
{
    g_autoptr(Rig) rig = full_rig();
    rig_play(rig, "custom-downstream tag custom-downstream gap");

    g_autoptr(GstPad) sinkpad = gst_element_get_static_pad(rig->element, "sink");
    GThread *upstream = rig_push_async(rig, 4);
    while (GST_PAD_STREAM_TRYLOCK(sinkpad)) {
        GST_PAD_STREAM_UNLOCK(sinkpad);
        g_usleep(1000);
    }
    rig_expect_silence(rig);
    g_assert_false(GST_PAD_STREAM_TRYLOCK(sinkpad));

    g_object_set(rig->element, "max-size-buffers", 4, NULL);
    g_assert_cmpint(join(upstream), ==, GST_FLOW_OK);
    rig_resume(rig);
    rig_expect(rig, "1 2 3 custom-downstream tag custom-downstream gap");
}

static void test_smallest_queue(void)
{
    g_autoptr(Rig) rig = rig_new("max-size-buffers=1");
    rig_play(rig, "0 1 2 eos");
    rig_expect(rig, "0 1 2 eos");
}

static void test_flush_wakes_a_push(void)
{
    g_autoptr(Rig) rig = full_rig();
    GThread *upstream = rig_push_async(rig, 4);
    rig_play(rig, "flush-start");
    g_assert_cmpint(join(upstream), ==, GST_FLOW_FLUSHING);
    g_assert_cmpint(gst_pad_get_task_state(rig->srcpad), ==, GST_TASK_PAUSED);
}

static void test_flush_wakes_a_query(void)
{
    g_autoptr(Rig) rig = full_rig();
    GThread *upstream = rig_drain_async(rig);
    rig_play(rig, "flush-start");
    g_assert_false(join(upstream));
    rig_resume(rig);
    rig_play(rig, "flush-stop segment 5 drain");
    rig_expect(rig, "flush-start flush-stop segment 5 drain");
}

static void test_error_wakes_a_push(void)
{
    g_autoptr(Rig) rig = full_rig();
    GThread *upstream = rig_push_async(rig, 4);
    g_atomic_int_set(&rig->flow, GST_FLOW_ERROR);
    rig_resume(rig);
    g_assert_cmpint(join(upstream), ==, GST_FLOW_ERROR);
    await_pause(rig);
    g_assert_cmpint(rig_push(rig, 5), ==, GST_FLOW_ERROR);
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_ERROR), ==, 0); /* upstream's to post */

    g_atomic_int_set(&rig->flow, GST_FLOW_OK);
    rig_play(rig, "flush segment 6 eos");
    rig_expect(rig, "flush-start flush-stop segment 6 eos");
}

static void test_error_wakes_a_query(void)
{
    g_autoptr(Rig) rig = full_rig();
    GThread *upstream = rig_drain_async(rig);
    g_atomic_int_set(&rig->flow, GST_FLOW_ERROR);
    rig_resume(rig);
    g_assert_false(join(upstream));
}

/* Sinks stop first in a pipeline, which frees the task. */
static void stop(Rig *rig)
{
    gst_pad_set_active(rig->harness->sinkpad, FALSE);
    set_state(rig->element, GST_STATE_READY);
    g_assert_cmpint(gst_pad_get_task_state(rig->srcpad), ==, GST_TASK_STOPPED);
}

static void test_stop_wakes_a_push(void)
{
    g_autoptr(Rig) rig = full_rig();
    GThread *upstream = rig_push_async(rig, 4);
    stop(rig);
    g_assert_cmpint(join(upstream), ==, GST_FLOW_FLUSHING);
}

static void test_stop_wakes_a_query(void)
{
    g_autoptr(Rig) rig = full_rig();
    GThread *upstream = rig_drain_async(rig);
    stop(rig);
    g_assert_false(join(upstream));
}

static void test_error_after_eos(void)
{
    g_autoptr(Rig) rig = full_rig();
    rig_play(rig, "eos");
    g_atomic_int_set(&rig->flow, GST_FLOW_NOT_NEGOTIATED);
    rig_resume(rig);
    g_autofree char *text = rig_complaint(rig, GST_MESSAGE_ERROR);
    g_assert_nonnull(strstr(text, "not-negotiated"));
    rig_expect(rig, "eos");
}

static void test_eos_after_error(void)
{
    g_autoptr(Rig) rig = rig_new("");
    g_atomic_int_set(&rig->flow, GST_FLOW_ERROR);
    rig_play(rig, "0 1");
    await_pause(rig);
    gst_harness_push_event(rig->harness, gst_event_new_eos());
    gst_message_unref(rig_message(rig, GST_MESSAGE_ERROR));
    rig_expect(rig, "0 eos");
}

static void test_not_linked(void)
{
    g_autoptr(Rig) rig = full_rig();
    g_atomic_int_set(&rig->flow, GST_FLOW_NOT_LINKED);
    rig_resume(rig);
    await_pause(rig);
    g_assert_cmpint(rig_push(rig, 4), ==, GST_FLOW_NOT_LINKED);

    g_atomic_int_set(&rig->flow, GST_FLOW_OK);
    gst_harness_push_upstream_event(rig->harness, gst_event_new_reconfigure());
    rig_play(rig, "5 eos");
    rig_expect(rig, "1 2 3 5 eos");
}

static void test_downstream_eos(gconstpointer next)
{
    g_autoptr(Rig) rig = full_rig();
    GThread *upstream = rig_push_async(rig, 4);
    g_atomic_int_set(&rig->flow, GST_FLOW_EOS);
    rig_resume(rig);
    g_assert_cmpint(join(upstream), ==, GST_FLOW_EOS);

    g_atomic_int_set(&rig->flow, GST_FLOW_OK);
    rig_play(rig, next);
    rig_expect(rig, next);
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_ERROR), ==, 0);
}

static void test_downstream_refuses_caps(void)
{
    g_autoptr(Rig) rig = full_rig();
    rig_set_caps(rig, VIDEO(NV12, 64, 48));
    gst_harness_set_sink_caps_str(rig->harness, SMALL);
    rig_resume(rig);
    rig_play(rig, "4 eos");
    g_autofree char *text = rig_complaint(rig, GST_MESSAGE_ERROR);
    g_assert_nonnull(strstr(text, "not-negotiated"));
}

static void test_runs_in_paused(void)
{
    g_autoptr(Rig) rig = rig_new("");
    set_state(rig->element, GST_STATE_PAUSED);
    rig_play(rig, "0 1");
    rig_expect(rig, "0");
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    g_test_add_func("/flow/full-queue-blocks-frames-only", test_full_queue_blocks_frames_only);
    g_test_add_func("/flow/smallest-queue", test_smallest_queue);
    g_test_add_func("/flow/flush-wakes-a-push", test_flush_wakes_a_push);
    g_test_add_func("/flow/flush-wakes-a-query", test_flush_wakes_a_query);
    g_test_add_func("/flow/error-wakes-a-push", test_error_wakes_a_push);
    g_test_add_func("/flow/error-wakes-a-query", test_error_wakes_a_query);
    g_test_add_func("/flow/stop-wakes-a-push", test_stop_wakes_a_push);
    g_test_add_func("/flow/stop-wakes-a-query", test_stop_wakes_a_query);
    g_test_add_func("/flow/error-after-eos", test_error_after_eos);
    g_test_add_func("/flow/eos-after-error", test_eos_after_error);
    g_test_add_func("/flow/not-linked", test_not_linked);
    g_test_add_data_func("/flow/downstream-eos/eos", "eos", test_downstream_eos);
    g_test_add_data_func("/flow/downstream-eos/segment", "segment 5 eos", test_downstream_eos);
    g_test_add_data_func("/flow/downstream-eos/stream", "stream-start 5 eos", test_downstream_eos);
    g_test_add_func("/flow/downstream-refuses-caps", test_downstream_refuses_caps);
    g_test_add_func("/flow/runs-in-paused", test_runs_in_paused);
    return tests_run();
}
