/* Runs a pipeline that ends in a sink named `sink`, and prints as JSON when each buffer reached it,
 * in seconds from before the pipeline was made, and the process's peak memory. */
#include <gst/gst.h>
#include <stdio.h>
#include <string.h>

static gint64 start;

static GstPadProbeReturn note_arrival(G_GNUC_UNUSED GstPad *pad,
                                      G_GNUC_UNUSED GstPadProbeInfo *info, gpointer arrivals)
{
    GString *list = arrivals;
    g_string_append_printf(list, "%s%f", list->len ? ", " : "",
                           (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
    return GST_PAD_PROBE_OK;
}

/* getrusage would count the memory of the process that started this one. */
static guint64 peak_bytes(void)
{
    g_autofree char *status = NULL;
    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    return 1024 * g_ascii_strtoull(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL, 10);
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    start = g_get_monotonic_time();

    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launchv((const char **)argv + 1, &error);
    if (error) {
        g_printerr("%s\n", error->message);
        return 1;
    }
    g_autoptr(GString) arrivals = g_string_new(NULL);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, note_arrival, arrivals, NULL);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(end, &error, NULL);
        g_printerr("%s\n", error->message);
        return 1;
    }
    printf("{\"arrivals\": [%s], \"peak_bytes\": %" G_GUINT64_FORMAT "}\n", arrivals->str,
           peak_bytes());
    return 0;
}
