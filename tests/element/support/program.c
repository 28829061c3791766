#include "program.h"

#include <unistd.h>

#define PATIENCE (120 * GST_SECOND)

#ifdef ADDRESS_SANITIZER
#include <sanitizer/lsan_interface.h>

/* What GLib and GStreamer allocate as they start is not ours, and they leak some of it on purpose.
 * GLib starts before main(). */
__attribute__((used, section(".preinit_array"))) static void (*ignore_start)(void) = __lsan_disable;
#endif

void program_init(void)
{
    gst_init(NULL, NULL);
#ifdef ADDRESS_SANITIZER
    __lsan_enable();
#endif
    /* Not through the registry, whose scanner cannot load a plugin built with sanitizers. */
    g_autoptr(GError) error = NULL;
    GstPlugin *plugin = gst_plugin_load_file(PLUGIN_FILE, &error);
    g_assert_no_error(error);
    gst_object_unref(plugin);
}

void tests_init(int *argc, char ***argv)
{
#ifndef THREAD_SANITIZER /* the tracer's lock would order all threads, and hide races */
    g_setenv("GST_TRACERS", "leaks", FALSE);
#endif
    program_init();
    g_test_init(argc, argv, NULL);
}

int tests_run(void)
{
    int status = g_test_run();
    gst_deinit();
    return status;
}

GstElement *launch(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *description = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GError) error = NULL;
    GstElement *element = gst_parse_launch(description, &error);
    g_assert_no_error(error);
    return gst_object_ref_sink(element);
}

GstElement *child(GstElement *pipeline, const char *name)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
    g_assert_nonnull(element);
    return element;
}

void add_probe(GstElement *element, const char *pad, GstPadProbeType type,
               GstPadProbeCallback callback, gpointer data)
{
    g_autoptr(GstPad) probed = gst_element_get_static_pad(element, pad);
    gst_pad_add_probe(probed, type, callback, data, NULL);
}

void set_state(GstElement *element, GstState state)
{
    g_assert_cmpint(gst_element_set_state(element, state), !=, GST_STATE_CHANGE_FAILURE);
    GstStateChangeReturn result = gst_element_get_state(element, NULL, NULL, PATIENCE);
    g_assert_true(result == GST_STATE_CHANGE_SUCCESS || result == GST_STATE_CHANGE_NO_PREROLL);
}

void await_message(GstElement *pipeline, GstMessageType type)
{
    g_autoptr(GstMessage) message =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), PATIENCE, type | GST_MESSAGE_ERROR);
    g_assert_nonnull(message);
    g_autoptr(GError) error = NULL;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, NULL);
    g_assert_no_error(error);
}

guint64 stats_count(GstElement *derain, const char *field)
{
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(derain, "stats", &stats, NULL);
    guint64 value = 0;
    g_assert_true(gst_structure_get_uint64(stats, field, &value));
    return value;
}

double resident_megabytes(void)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents("/proc/self/statm", &text, NULL, NULL));
    return g_ascii_strtod(strchr(text, ' '), NULL) * (double)sysconf(_SC_PAGESIZE) / 1e6;
}
