/* Negotiation, formats and sizes. */
#include "support/oracle.h"

typedef struct {
    const char *name;
    DerainFormat format;
} FormatCase;

static const FormatCase FORMATS[] = {
    {"I420", DERAIN_FORMAT_I420},
    {"YV12", DERAIN_FORMAT_YV12},
    {"NV12", DERAIN_FORMAT_NV12},
    {"NV21", DERAIN_FORMAT_NV21},
    {"Y42B", DERAIN_FORMAT_Y42B},
    {"NV16", DERAIN_FORMAT_NV16},
    {"Y444", DERAIN_FORMAT_Y444},
    {"YUY2", DERAIN_FORMAT_YUY2},
    {"UYVY", DERAIN_FORMAT_UYVY},
    {"GRAY8", DERAIN_FORMAT_GRAY8},
    {"RGB", DERAIN_FORMAT_RGB},
    {"BGR", DERAIN_FORMAT_BGR},
    {"RGBA", DERAIN_FORMAT_RGBA},
    {"BGRA", DERAIN_FORMAT_BGRA},
    {"ARGB", DERAIN_FORMAT_ARGB},
    {"ABGR", DERAIN_FORMAT_ABGR},
    {"RGBx", DERAIN_FORMAT_RGBX},
    {"BGRx", DERAIN_FORMAT_BGRX},
    {"xRGB", DERAIN_FORMAT_XRGB},
    {"xBGR", DERAIN_FORMAT_XBGR},
    {"I420_10LE", DERAIN_FORMAT_I420_10LE},
    {"I422_10LE", DERAIN_FORMAT_I422_10LE},
    {"Y444_10LE", DERAIN_FORMAT_Y444_10LE},
    {"P010_10LE", DERAIN_FORMAT_P010_10LE},
};
G_STATIC_ASSERT(G_N_ELEMENTS(FORMATS) == DERAIN_FORMAT_COUNT);

static char *caps_text(const char *format, int width, int height)
{
    return g_strdup_printf("video/x-raw, framerate=25/1, format=%s, width=%d, height=%d", format,
                           width, height);
}

static void check_size(const FormatCase *format, int width, int height)
{
    g_autofree char *caps = caps_text(format->name, width, height);
    g_autoptr(Rig) rig = rig_new_full("", caps, false);
    Oracle oracle = oracle_for(rig);
    oracle.format = format->format;
    oracle.full_range = rig->info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
    rig_play(rig, "0 1 2 eos");
    oracle_check(&oracle, rig, "0 1 2");
}

static void test_format(gconstpointer format)
{
    check_size(format, 1, 1);
    check_size(format, 17, 9);
    check_size(format, 131, 67);
}

static void test_sizes(void)
{
    static const int SIZES[][2] = {{2, 2}, {481, 321}, {1920, 1080}, {8192, 1}, {1, 8192}};
    for (size_t i = 0; i < G_N_ELEMENTS(SIZES); i++)
        check_size(&FORMATS[0], SIZES[i][0], SIZES[i][1]);
}

static void test_largest_size(void)
{
    g_autoptr(Rig) rig = rig_new_full("stages=1", VIDEO(GRAY8, 8192, 8192), false);
    rig_play(rig, "0 1 eos");
    rig_expect(rig, "0 1 eos");
    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    g_assert_cmpuint(gst_buffer_get_size(output), ==, 8192 * 8192);
}

static void test_refused(void)
{
    static const char *const REFUSED[] = {
        VIDEO(I420, 8193, 16),
        VIDEO(I420, 16, 8193),
        VIDEO(RGB16, 16, 16),
        SMALL ", interlace-mode=fields",
        SMALL ", interlace-mode=alternate",
        "video/x-raw(memory:GLMemory), framerate=25/1, format=RGBA, width=16, height=16",
        "video/x-raw, format=I420",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSED); i++) {
        g_autoptr(Rig) rig = rig_new_full("", NULL, false);
        g_autoptr(GstCaps) caps = gst_caps_from_string(REFUSED[i]);
        gst_harness_push_event(rig->harness, gst_event_new_caps(caps));
        GstSegment segment;
        gst_segment_init(&segment, GST_FORMAT_TIME);
        gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
        g_assert_cmpint(gst_harness_push(rig->harness, gst_buffer_new()), ==,
                        GST_FLOW_NOT_NEGOTIATED);
    }
}

static void test_data_before_caps(void)
{
    g_autoptr(Rig) rig = rig_new_full("", NULL, false);
    rig_play(rig, "segment");
    g_assert_cmpint(gst_harness_push(rig->harness, gst_buffer_new()), ==, GST_FLOW_NOT_NEGOTIATED);
}

static void test_queries_are_proxied(void)
{
    g_autoptr(GstElement) pipeline =
        launch("capsfilter name=in caps=video/x-raw,height=[8,9000] ! derain name=derain ! "
               "capsfilter caps=video/x-raw,format={NV12,RGB16},width=[100,9000]");
    g_autoptr(GstPad) sink = gst_element_get_static_pad(child(pipeline, "derain"), "sink");
    g_autoptr(GstPad) src = gst_element_get_static_pad(child(pipeline, "derain"), "src");

    g_autoptr(GstCaps) accepted = gst_pad_query_caps(sink, NULL);
    g_autoptr(GstCaps) by_downstream =
        gst_caps_from_string("video/x-raw,format=NV12,width=[100,8192]");
    g_assert_false(gst_caps_is_empty(accepted));
    g_assert_true(gst_caps_is_subset(accepted, by_downstream));

    g_autoptr(GstCaps) offered = gst_pad_query_caps(src, NULL);
    g_autoptr(GstCaps) by_upstream = gst_caps_from_string("video/x-raw,height=[8,8192]");
    g_assert_false(gst_caps_is_empty(offered));
    g_assert_true(gst_caps_is_subset(offered, by_upstream));

    g_autoptr(GstCaps) unwanted = gst_caps_from_string(SMALL);
    g_assert_false(gst_pad_query_accept_caps(sink, unwanted));
}

static void test_caps_come_through(void)
{
    const char *text = SMALL ", colorimetry=bt2020, chroma-site=cosited, pixel-aspect-ratio=16/11";
    g_autoptr(Rig) rig = rig_new_full("", text, false);
    g_autoptr(GstCaps) sent = gst_caps_from_string(text);
    rig_play(rig, "drain");
    g_autoptr(GstCaps) received = gst_pad_get_current_caps(rig->harness->sinkpad);
    g_assert_true(gst_caps_is_strictly_equal(sent, received));
}

/* With the sink stalled, frames of both formats are in the queue at once. */
static void test_change_in_mid_stream(void)
{
    g_autoptr(Rig) rig = rig_new("max-size-buffers=8");
    Oracle before = oracle_for(rig);
    rig_stall(rig);
    rig_play(rig, "0 1 2");
    rig_set_caps(rig, VIDEO(YUY2, 201, 75));
    Oracle after = oracle_for(rig);
    after.format = DERAIN_FORMAT_YUY2;
    rig_play(rig, "3 4 5 eos");
    rig_resume(rig);

    rig_expect(rig, "0 1 2 caps 3 4 5 eos");
    oracle_check(&before, rig, "0 1 2");
    oracle_check(&after, rig, "3 4 5");
}

static void test_same_caps_keep_history(void)
{
    g_autoptr(Rig) rig = rig_new("");
    Oracle oracle = oracle_for(rig);
    rig_play(rig, "0 1 2");
    rig_set_caps(rig, SMALL);
    rig_play(rig, "3 4 eos");
    oracle_check(&oracle, rig, "0 1 2 3 4");
}

static void test_full_range(void)
{
    g_autoptr(Rig) rig = rig_new_full("", SMALL ", colorimetry=1:4:0:0", false);
    Oracle oracle = oracle_for(rig);
    oracle.full_range = true;
    rig_play(rig, "0 1 2 drain");
    oracle_check(&oracle, rig, "0 1 2");

    for (int value = 0; value <= 255; value += 255) {
        g_autoptr(GstBuffer) flat = rig_frame(rig, 3);
        gst_buffer_memset(flat, 0, value, 128 * 96);
        GST_BUFFER_FLAG_SET(flat, GST_BUFFER_FLAG_DISCONT);
        gst_harness_push(rig->harness, gst_buffer_ref(flat));
        rig_play(rig, "drain");
        g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
        g_assert_true(frames_equal(&rig->info, flat, output));
    }
}

static void check_interlacing(const char *caps, guint buffer_flags, unsigned expected_flags)
{
    g_autoptr(Rig) rig = rig_new_full("", caps, false);
    for (int i = 0; i < 3; i++) {
        GstBuffer *buffer = rig_frame(rig, i);
        GST_BUFFER_FLAG_SET(buffer, buffer_flags);
        gst_harness_push(rig->harness, buffer);
    }
    rig_play(rig, "eos");

    Oracle oracle = oracle_for(rig), other = oracle;
    oracle.flags = expected_flags;
    other.flags = expected_flags ^ DERAIN_FRAME_INTERLACED;
    oracle_check(&oracle, rig, "0 1 2");
    g_assert_true(oracle_differs(&oracle, "0 1 2", &other, "0 1 2"));
}

static void test_interlaced(void)
{
    check_interlacing(SMALL ", interlace-mode=interleaved", 0, DERAIN_FRAME_INTERLACED);
    check_interlacing(SMALL ", interlace-mode=mixed", GST_VIDEO_BUFFER_FLAG_INTERLACED,
                      DERAIN_FRAME_INTERLACED);
    check_interlacing(SMALL ", interlace-mode=mixed", 0, 0);
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        g_autofree char *path = g_strconcat("/caps/format/", FORMATS[i].name, NULL);
        g_test_add_data_func(path, &FORMATS[i], test_format);
    }
    g_test_add_func("/caps/sizes", test_sizes);
    g_test_add_func("/caps/largest-size", test_largest_size);
    g_test_add_func("/caps/refused", test_refused);
    g_test_add_func("/caps/data-before-caps", test_data_before_caps);
    g_test_add_func("/caps/queries-are-proxied", test_queries_are_proxied);
    g_test_add_func("/caps/come-through", test_caps_come_through);
    g_test_add_func("/caps/change-in-mid-stream", test_change_in_mid_stream);
    g_test_add_func("/caps/same-caps-keep-history", test_same_caps_keep_history);
    g_test_add_func("/caps/full-range", test_full_range);
    g_test_add_func("/caps/interlaced", test_interlaced);
    return tests_run();
}
