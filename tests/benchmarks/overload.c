/* A live camera that is several times too fast for the element, with the sink's sync on and off.
 *
 * The camera is modelled on a V4L2 one: it keeps its own time and has four buffers, so it loses a
 * frame if the element blocks it for long. Its rate is set from the element's time on a file. */
#include <gst/app/gstappsrc.h>

#include "support/frames.h"
#include "support/program.h"

#define CAMERA_BUFFERS 4
#define CLIP_FRAMES 12
#define USUAL_DEADLINE (20 * GST_MSECOND)     /* what a sink adds to the latency */
#define VIDEO_SINK_LATENESS (5 * GST_MSECOND) /* a video sink would not show a later frame */

static char *element = "derain network=full";
static int width = 1920, height = 1080, seconds = 60;
static double factor = 5;

static const GOptionEntry OPTIONS[] = {
    {"element", 0, 0, G_OPTION_ARG_STRING, &element, "With its properties", "TEXT"},
    {"width", 0, 0, G_OPTION_ARG_INT, &width, "Of a frame", "PIXELS"},
    {"height", 0, 0, G_OPTION_ARG_INT, &height, "Of a frame", "PIXELS"},
    {"seconds", 0, 0, G_OPTION_ARG_INT, &seconds, "Of each run", "N"},
    {"factor", 0, 0, G_OPTION_ARG_DOUBLE, &factor, "How many times too fast", "N"},
    {0},
};

static GstVideoInfo info;
static GstBuffer *clip[CLIP_FRAMES];

typedef struct {
    GstElement *pipeline, *camera, *derain, *sink;
    GArray *delays; /* from capture to the sink's rendering */
    int in_camera;  /* frames that the element has yet to release */
} Run;

static void note_delay(GstElement *sink, GstBuffer *buffer, GstPad *pad G_GNUC_UNUSED, Run *run)
{
    double delay = (double)(gst_element_get_current_running_time(sink) - GST_BUFFER_PTS(buffer));
    g_array_append_val(run->delays, delay);
}

/* Given more than the pipeline can buffer, a sink would itself hold frames up to the maximum. */
static GstClockTime processing_deadline(GstClockTime period)
{
    return MIN(USUAL_DEADLINE, period);
}

static void start(Run *run, const char *camera, bool sync, GstClockTime period)
{
    run->pipeline = launch("appsrc name=camera format=time max-bytes=0 %s ! %s name=derain ! "
                           "fakesink name=sink signal-handoffs=true qos=true sync=%d",
                           camera, element, sync);
    run->camera = child(run->pipeline, "camera");
    run->derain = child(run->pipeline, "derain");
    run->sink = child(run->pipeline, "sink");
    g_object_set(run->sink, "processing-deadline", processing_deadline(period), NULL);
    run->delays = g_array_new(FALSE, FALSE, sizeof(double));
    g_signal_connect(run->sink, "handoff", G_CALLBACK(note_delay), run);
    g_autoptr(GstCaps) caps = gst_video_info_to_caps(&info);
    gst_app_src_set_caps(GST_APP_SRC(run->camera), caps);
    gst_element_set_state(run->pipeline, GST_STATE_PLAYING);
}

static void give_back(gpointer in_camera, GstMiniObject *buffer G_GNUC_UNUSED)
{
    g_atomic_int_add((int *)in_camera, -1);
}

static void capture(Run *run, int index, GstClockTime time)
{
    GstBuffer *buffer = gst_buffer_copy(clip[index % CLIP_FRAMES]);
    GST_BUFFER_PTS(buffer) = time;
    g_atomic_int_inc(&run->in_camera);
    gst_mini_object_weak_ref(GST_MINI_OBJECT(buffer), give_back, &run->in_camera);
    gst_app_src_push_buffer(GST_APP_SRC(run->camera), buffer);
}

static void play_out(Run *run)
{
    gst_app_src_end_of_stream(GST_APP_SRC(run->camera));
    await_message(run->pipeline, GST_MESSAGE_EOS);
}

static void finish(Run *run)
{
    set_state(run->pipeline, GST_STATE_NULL);
    gst_object_unref(run->pipeline);
    g_array_unref(run->delays);
}

static double time_per_frame(void)
{
    Run run = {0};
    start(&run, "", false, GST_SECOND / 30);
    for (int i = 0; i < 2 * CLIP_FRAMES; i++)
        capture(&run, i, i * GST_SECOND / 30);
    play_out(&run);
    double time = (double)stats_count(run.derain, "time-per-frame");
    finish(&run);
    return time;
}

/* Does what an application must, and counts the changes of step. */
static int serve_bus(Run *run)
{
    int steps = 0;
    for (GstMessage *message; (message = gst_bus_pop(GST_ELEMENT_BUS(run->pipeline)));) {
        g_assert_cmpint(message->type, !=, GST_MESSAGE_ERROR);
        if (message->type == GST_MESSAGE_LATENCY)
            gst_bin_recalculate_latency(GST_BIN(run->pipeline));
        steps += message->type == GST_MESSAGE_QOS && message->src == GST_OBJECT(run->derain);
        gst_message_unref(message);
    }
    return steps;
}

static int compare(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns whether the delay kept under the declared maximum, with no frame lost. */
static bool measure(GstClockTime period, bool sync)
{
    g_autofree char *camera = g_strdup_printf("is-live=true min-latency=%" G_GUINT64_FORMAT
                                              " max-latency=%" G_GUINT64_FORMAT,
                                              period, CAMERA_BUFFERS * period);
    Run run = {0};
    start(&run, camera, sync, period);
    while (!GST_CLOCK_TIME_IS_VALID(gst_element_get_current_running_time(run.camera)))
        g_usleep(1000);

    GstClockTime origin = gst_element_get_current_running_time(run.camera);
    int frames = (int)(seconds * GST_SECOND / period), steps = 0;
    double early_megabytes = 0;
    for (int i = 0; i < frames; i++) {
        GstClockTime time = origin + i * period;
        GstClockTimeDiff wait =
            GST_CLOCK_DIFF(gst_element_get_current_running_time(run.camera), time + period);
        if (wait > 0)
            g_usleep(wait / GST_USECOND);
        if (g_atomic_int_get(&run.in_camera) < CAMERA_BUFFERS)
            capture(&run, i, time);
        steps += serve_bus(&run);
        if (i == frames / 4)
            early_megabytes = resident_megabytes();
    }
    double late_megabytes = resident_megabytes();
    g_autoptr(GstQuery) query = gst_query_new_latency();
    g_assert_true(gst_element_query(run.derain, query));
    GstClockTime min, max;
    gst_query_parse_latency(query, NULL, &min, &max);
    play_out(&run);

    g_array_sort(run.delays, compare);
    const double *delays = (const double *)run.delays->data;
    int shown = (int)run.delays->len, late = 0;
    for (int i = 0; i < shown; i++)
        late += delays[i] > (double)(min + processing_deadline(period) + VIDEO_SINK_LATENESS);
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(run.derain, "stats", &stats, NULL);
    g_print("sync=%-5s  frames %d, lost %d, late %d;  delay %.0f ms median, %.0f worst, declared "
            "%.0f to %.0f;  memory %.1f MB after a quarter, %.1f at the end;  %d steps, to %s\n",
            sync ? "true" : "false", frames, frames - shown, late, delays[shown / 2] / 1e6,
            delays[shown - 1] / 1e6, (double)min / 1e6, (double)max / 1e6, early_megabytes,
            late_megabytes, steps, gst_structure_get_string(stats, "quality"));
    bool passed = shown == frames && delays[shown - 1] <= (double)max;
    finish(&run);
    return passed;
}

int main(int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new("- a camera too fast for derain");
    g_option_context_add_main_entries(context, OPTIONS, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        g_printerr("%s\n", error->message);
        return 2;
    }
    program_init();
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_I420, width, height);
    for (int i = 0; i < CLIP_FRAMES; i++)
        clip[i] = frame_new(&info, i, true);

    double time = time_per_frame();
    gst_util_double_to_fraction(factor * GST_SECOND / time, &info.fps_n, &info.fps_d);
    g_print("%s at %dx%d takes %.1f ms a frame; the camera runs at %.1f fps\n", element, width,
            height, time / 1e6, factor * GST_SECOND / time);
    bool passed = measure((GstClockTime)(time / factor), true);
    passed &= measure((GstClockTime)(time / factor), false);
    return !passed;
}
