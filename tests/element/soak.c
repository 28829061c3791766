/* Eight streams in one process, under random seeks, caps changes and property changes.
 *
 *   soak [FRAMES]     the frames of all streams together; 200000 is the long form
 *
 * It fails on an error, a stall, a leaked object or, in the long form, growth in memory. Run that
 * with G_SLICE=always-malloc GLIBC_TUNABLES=glibc.malloc.tcache_count=0, or the allocators' caches
 * count as memory in use. */
#include <malloc.h>
#include <unistd.h>

#include "support/frames.h"
#include "support/program.h"

#define STREAMS 8
#define ROUNDS 10
#define SHORT_FORM 1500   /* frames */
#define STALL_SECONDS 120 /* with no action completed */
#define HEAP_SLACK 1.0    /* MB between the early rounds and the late ones */

#define PICK(array) ((array)[g_rand_int_range(dice, 0, G_N_ELEMENTS(array))])

typedef struct {
    GstElement *pipeline, *derain, *capsfilter;
    guint64 frames;
} Camera;

static Camera cameras[STREAMS];
static GRand *dice;
static guint64 total_frames = SHORT_FORM;

static GstPadProbeReturn count(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe G_GNUC_UNUSED,
                               gpointer data)
{
    __atomic_fetch_add(&((Camera *)data)->frames, 1, __ATOMIC_RELAXED);
    return GST_PAD_PROBE_OK;
}

static guint64 frames_of(const Camera *camera)
{
    return __atomic_load_n(&camera->frames, __ATOMIC_RELAXED);
}

static guint64 frames_of_all(void)
{
    guint64 sum = 0;
    for (int i = 0; i < STREAMS; i++)
        sum += frames_of(&cameras[i]);
    return sum;
}

/* Empties it, too. */
static void check_bus(Camera *camera)
{
    GstMessage *failure =
        gst_bus_pop_filtered(GST_ELEMENT_BUS(camera->pipeline), GST_MESSAGE_ERROR);
    if (failure)
        g_error("%s", gst_structure_to_string(gst_message_get_structure(failure)));
}

static void await_frames(Camera *camera, int n)
{
    alarm(STALL_SECONDS);
    for (guint64 goal = frames_of(camera) + n; frames_of(camera) < goal; g_usleep(500))
        check_bus(camera);
}

static void set_caps(Camera *camera, const char *format, int width, int height)
{
    g_autoptr(GstCaps) caps = gst_caps_new_simple(
        "video/x-raw", "format", G_TYPE_STRING, format, "width", G_TYPE_INT, width, "height",
        G_TYPE_INT, height, "framerate", GST_TYPE_FRACTION, 25, 1, NULL);
    g_object_set(camera->capsfilter, "caps", caps, NULL);
}

static void change_caps(Camera *camera)
{
    static const char *const FORMATS[] = {"I420", "NV12", "YUY2",      "GRAY8",
                                          "RGB",  "BGRA", "P010_10LE", "Y444"};
    const char *format = PICK(FORMATS);
    int width = g_rand_int_range(dice, 2, 160), height = g_rand_int_range(dice, 2, 120);
    set_caps(camera, format, width, height);
}

static void change_property(Camera *camera)
{
    static const char *const CHANGES[][2] = {
        {"network", "light"},
        {"network", "light"},
        {"network", "full"},
        {"stages", "0"},
        {"stages", "1"},
        {"stages", "6"},
        {"detail-recovery", "no"},
        {"detail-recovery", "yes"},
        {"strength", "0"},
        {"strength", "0.5"},
        {"strength", "1"},
        {"lookahead", "0"},
        {"lookahead", "1"},
        {"view", "output"},
        {"view", "split"},
        {"view", "rain"},
        {"view", "attention"},
        {"n-threads", "0"},
        {"n-threads", "1"},
        {"max-size-buffers", "1"},
        {"max-size-buffers", "6"},
        {"overload", "auto"},
        {"overload", "degrade"},
        {"overload", "drop"},
        {"post-messages", "yes"},
        {"post-messages", "no"},
        {"model", ""},
        {"model", MODEL_DIR "/light.onnx"},
        {"model", MODEL_DIR "/missing.onnx"},
    };
    const char *const *change = PICK(CHANGES);
    gst_util_set_object_arg(G_OBJECT(camera->derain), change[0], change[1]);
    stats_count(camera->derain, "filtered");
}

static void seek(Camera *camera)
{
    static const double RATES[] = {1, 1, 1, 4, -1};
    double rate = PICK(RATES);
    GstClockTime position = g_rand_int_range(dice, 10000, 20000) * GST_SECOND;
    g_assert_true(gst_element_seek(camera->pipeline, rate, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                   GST_SEEK_TYPE_SET, rate > 0 ? position : 0, GST_SEEK_TYPE_SET,
                                   rate > 0 ? 2 * position : position));
    set_state(camera->pipeline, GST_STATE_PLAYING);
}

static void pause_and_resume(Camera *camera)
{
    set_state(camera->pipeline, GST_STATE_PAUSED);
    set_state(camera->pipeline, GST_STATE_PLAYING);
}

static void start(Camera *camera)
{
    camera->pipeline = launch("videotestsrc name=source pattern=black ! capsfilter name=caps "
                              "caps-change-mode=delayed ! derain name=derain ! fakesink name=sink");
    camera->derain = child(camera->pipeline, "derain");
    camera->capsfilter = child(camera->pipeline, "caps");
    change_caps(camera);
    add_probe(child(camera->pipeline, "source"), "src", GST_PAD_PROBE_TYPE_BUFFER, frame_draw_probe,
              NULL);
    add_probe(child(camera->pipeline, "sink"), "sink", GST_PAD_PROBE_TYPE_BUFFER, count, camera);
    set_state(camera->pipeline, GST_STATE_PLAYING);
}

/* The heap in use, in MB, with every stream in one same state but none of them restarted. */
static double measure_heap(void)
{
    for (Camera *camera = cameras; camera < cameras + STREAMS; camera++) {
        g_object_set(camera->derain, "model", NULL, "network", 0, "stages", 0, "view", 0,
                     "strength", 1.0, "max-size-buffers", 3, "lookahead", 1, NULL);
        await_frames(camera, 2);
        set_caps(camera, "YV12", 64, 48);
    }
    for (Camera *camera = cameras; camera < cameras + STREAMS; camera++) {
        await_frames(camera, 20);
        /* In its delayed mode, capsfilter hoards the caps that it had before. */
        gst_util_set_object_arg(G_OBJECT(camera->capsfilter), "caps-change-mode", "immediate");
        set_caps(camera, "YV12", 64, 48);
        gst_util_set_object_arg(G_OBJECT(camera->capsfilter), "caps-change-mode", "delayed");
        set_state(camera->pipeline, GST_STATE_PAUSED);
        check_bus(camera);
    }
    g_usleep(G_USEC_PER_SEC / 2); /* for the queues to fill */
    struct mallinfo2 heap = mallinfo2();
    for (int i = 0; i < STREAMS; i++)
        set_state(cameras[i].pipeline, GST_STATE_PLAYING);
    return (double)(heap.uordblks + heap.hblkhd) / 1e6;
}

static void test_soak(void)
{
    static void (*const ACTIONS[])(Camera *) = {seek,
                                                seek,
                                                change_caps,
                                                change_property,
                                                change_property,
                                                change_property,
                                                pause_and_resume};
    dice = g_rand_new_with_seed(1);
    for (int i = 0; i < STREAMS; i++)
        start(&cameras[i]);

    bool long_form = total_frames > SHORT_FORM;
    double heap[2] = {0}; /* the lowest of each half: caches come and go, but a leak stays */
    int actions = 0;
    for (int round = 0; round < ROUNDS; round++) {
        do {
            Camera *camera = &PICK(cameras);
            PICK(ACTIONS)(camera);
            await_frames(camera, g_rand_int_range(dice, 0, 3));
            actions++;
        } while (frames_of_all() < total_frames * (round + 1) / ROUNDS ||
                 actions < 15 * (round + 1));
        if (!long_form)
            continue;
        double now = measure_heap();
        double *lowest = &heap[round >= ROUNDS / 2];
        *lowest = *lowest > 0 ? MIN(*lowest, now) : now;
        g_test_message("%" G_GUINT64_FORMAT " frames, %d actions: heap %.2f MB, resident %.1f MB",
                       frames_of_all(), actions, now, resident_megabytes());
    }
    g_assert_cmpfloat(heap[1], <=, heap[0] + HEAP_SLACK);

    for (int i = 0; i < STREAMS; i++) {
        await_frames(&cameras[i], 2);
        set_state(cameras[i].pipeline, GST_STATE_NULL);
        gst_object_unref(cameras[i].pipeline);
    }
    g_rand_free(dice);
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    if (argc > 1)
        total_frames = g_ascii_strtoull(argv[1], NULL, 10);
    g_test_add_func("/soak", test_soak);
    return tests_run();
}
