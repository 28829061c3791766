/* Changes from other threads while frames flow. These are meant for ThreadSanitizer. */
#include "support/rig.h"

#define SWITCHES 500
#define TINY VIDEO(I420, 64, 48)

static GstPadProbeReturn count(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe, gpointer data)
{
    /* Relaxed, so that counting orders nothing and hides no race. */
    guint64 expected = __atomic_fetch_add((guint64 *)data, 1, __ATOMIC_RELAXED);
    g_assert_cmpuint(GST_BUFFER_OFFSET(probe->data), ==, expected);
    return GST_PAD_PROBE_OK;
}

static guint64 counted(const guint64 *counter)
{
    return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

static GstElement *rainy_pipeline(void)
{
    GstElement *pipeline = launch("videotestsrc name=source pattern=black ! " TINY
                                  " ! derain name=derain ! fakesink name=sink");
    add_probe(child(pipeline, "source"), "src", GST_PAD_PROBE_TYPE_BUFFER, frame_draw_probe, NULL);
    return pipeline;
}

static void test_switches(void)
{
    /* Each differs from the value that its property had. */
    static const char *const CYCLE[][2] = {
        {"network", "full"},
        {"detail-recovery", "false"},
        {"view", "split"},
        {"model", MODEL_DIR "/light.onnx"},
        {"stages", "6"},
        {"view", "attention"},
        {"stages", "1"},
        {"view", "rain"},
        {"model", MODEL_DIR "/full.onnx"},
        {"detail-recovery", "true"},
        {"model", ""},
        {"network", "light"},
        {"stages", "0"},
        {"view", "output"},
    };
    g_autoptr(GstElement) pipeline = rainy_pipeline();
    GstElement *derain = child(pipeline, "derain");
    guint64 sent = 0, received = 0;
    add_probe(derain, "sink", GST_PAD_PROBE_TYPE_BUFFER, count, &sent);
    add_probe(derain, "src", GST_PAD_PROBE_TYPE_BUFFER, count, &received);
    set_state(pipeline, GST_STATE_PLAYING);

    for (int i = 0; i < SWITCHES; i++) {
        const char *const *change = CYCLE[i % G_N_ELEMENTS(CYCLE)];
        gst_util_set_object_arg(G_OBJECT(derain), change[0], change[1]);
        /* The first of two frames may have begun before the switch. */
        for (guint64 goal = counted(&received) + 2; counted(&received) < goal;)
            g_usleep(100);
    }
    gst_element_send_event(pipeline, gst_event_new_eos());
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                   GST_MESSAGE_EOS | GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
    g_assert_cmpstr(GST_MESSAGE_TYPE_NAME(end), ==, "eos");
    g_assert_cmpuint(counted(&received), ==, counted(&sent));
    set_state(pipeline, GST_STATE_NULL);
}

static void test_states_under_load(void)
{
    g_autoptr(GstElement) pipeline = rainy_pipeline();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 200; i++) {
        GstState state = g_rand_int_range(random, GST_STATE_NULL, GST_STATE_PLAYING + 1);
        g_assert_cmpint(gst_element_set_state(pipeline, state), !=, GST_STATE_CHANGE_FAILURE);
        g_usleep(g_rand_int_range(random, 0, 3000));
    }
    set_state(pipeline, GST_STATE_NULL);
    g_object_set(child(pipeline, "source"), "num-buffers", 10, NULL);
    set_state(pipeline, GST_STATE_PLAYING);
    await_message(pipeline, GST_MESSAGE_EOS);
    g_assert_cmpuint(stats_count(child(pipeline, "derain"), "filtered"), ==, 10);
    set_state(pipeline, GST_STATE_NULL);
}

static GstHarnessThread *stress_count(Rig *rig, const char *property, guint count)
{
    g_auto(GValue) value = G_VALUE_INIT;
    g_value_set_uint(g_value_init(&value, G_TYPE_UINT), count);
    return gst_harness_stress_property_start_full(rig->harness, property, &value, 200);
}

static void test_harness_stress(void)
{
    g_autoptr(Rig) rig = rig_new_full("overload=wait", TINY, true);
    gst_harness_set_drop_buffers(rig->harness, TRUE);
    g_autoptr(GstEvent) reconfigure = gst_event_new_reconfigure();
    g_autoptr(GstEvent) qos = gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, PERIOD, GST_SECOND);
    GstHarnessThread *threads[] = {
        stress_count(rig, "lookahead", 0),
        stress_count(rig, "lookahead", 1),
        stress_count(rig, "max-size-buffers", 1),
        stress_count(rig, "max-size-buffers", 5),
        gst_harness_stress_send_upstream_event_start(rig->harness, reconfigure),
        gst_harness_stress_send_upstream_event_start(rig->harness, qos),
    };
    rig_play_range(rig, 0, 299);
    rig_play(rig, "drain");
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        gst_harness_stress_thread_stop(threads[i]);
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 300);
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    g_test_add_func("/races/switches", test_switches);
    g_test_add_func("/races/states-under-load", test_states_under_load);
    g_test_add_func("/races/harness-stress", test_harness_stress);
    return tests_run();
}
