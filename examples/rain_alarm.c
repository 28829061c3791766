/* Plays a camera or a file through derain, and says when rain starts and stops.
 *
 *   cc rain_alarm.c -o rain-alarm $(pkg-config --cflags --libs gstreamer-1.0)
 *   ./rain-alarm URI
 */
#include <gst/gst.h>

static void on_weather(const GstStructure *fields)
{
    static gboolean was_raining;
    gboolean raining;
    double level;
    guint64 time;
    gst_structure_get(fields, "raining", G_TYPE_BOOLEAN, &raining, "rain-level", G_TYPE_DOUBLE,
                      &level, "running-time", G_TYPE_UINT64, &time, NULL);
    if (raining != was_raining) /* the place to raise or lower a detector's threshold */
        g_print("%.1f s: rain %s, level %.2f\n", (double)time / GST_SECOND,
                raining ? "starts" : "stops", level);
    was_raining = raining;
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launch(
        "uridecodebin name=source ! videoconvert ! derain post-messages=true ! fakesink", &error);
    if (error || argc != 2) {
        g_printerr("%s\n", error ? error->message : "usage: rain-alarm URI");
        return 1;
    }
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "source::uri", argv[1], NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);

    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    for (gboolean ended = FALSE; !ended;) {
        g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, GST_CLOCK_TIME_NONE);
        if (gst_message_has_name(message, "derain"))
            on_weather(gst_message_get_structure(message));
        else if (message->type == GST_MESSAGE_LATENCY)
            gst_bin_recalculate_latency(GST_BIN(pipeline));
        else if (message->type == GST_MESSAGE_ERROR)
            gst_message_parse_error(message, &error, NULL);
        ended = error || message->type == GST_MESSAGE_EOS;
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    if (error)
        g_printerr("%s\n", error->message);
    return error != NULL;
}
