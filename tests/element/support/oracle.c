#include "oracle.h"

Oracle oracle_for(const Rig *rig)
{
    return (Oracle){.info = rig->info, .settings = DERAIN_SETTINGS_DEFAULT};
}

static DerainFrame frame_over(const GstVideoInfo *info, GstBuffer *buffer, unsigned flags)
{
    GstMapInfo map; /* a scene's buffer is plain memory, which stays where it is */
    g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_READWRITE));
    DerainFrame frame = {.flags = flags};
    for (guint p = 0; p < GST_VIDEO_INFO_N_PLANES(info); p++) {
        frame.data[p] = map.data + info->offset[p];
        frame.stride[p] = info->stride[p];
    }
    gst_buffer_unmap(buffer, &map);
    return frame;
}

GPtrArray *oracle_run(const Oracle *oracle, const char *script)
{
    const GstVideoInfo *info = &oracle->info;
    DerainVideoInfo video = {oracle->format, info->width, info->height, oracle->full_range};
    DerainFilter *filter = derain_filter_new(&video, NULL);
    g_assert_true(derain_filter_configure(filter, &oracle->settings, NULL));

    GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
    g_auto(GStrv) words = g_strsplit(script, " ", -1);
    for (char **word = words; *word; word++) {
        if (g_str_equal(*word, "drain")) {
            derain_filter_drain(filter);
            continue;
        }
        bool discont = **word == '!';
        GstBuffer *buffer = frame_new(info, (int)g_ascii_strtoll(*word + discont, NULL, 10), true);
        DerainFrame frame =
            frame_over(info, buffer, oracle->flags | (discont ? DERAIN_FRAME_DISCONT : 0));
        derain_filter_push(filter, &frame);
        g_ptr_array_add(frames, buffer);
    }
    derain_filter_drain(filter);
    for (guint i = 0; i < frames->len; i++) {
        DerainFrame frame = frame_over(info, frames->pdata[i], 0);
        g_assert_true(derain_filter_pull(filter, &frame, NULL));
    }
    derain_filter_free(filter);
    return frames;
}

void oracle_check(const Oracle *oracle, Rig *rig, const char *script)
{
    g_autoptr(GPtrArray) expected = oracle_run(oracle, script);
    for (guint i = 0; i < expected->len; i++) {
        g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
        if (!frames_equal(&oracle->info, output, expected->pdata[i]))
            g_error("frame %u of '%s' is not what the library gives", i, script);
    }
}

bool oracle_differs(const Oracle *a, const char *script_a, const Oracle *b, const char *script_b)
{
    g_autoptr(GPtrArray) first = oracle_run(a, script_a);
    g_autoptr(GPtrArray) second = oracle_run(b, script_b);
    for (guint i = 0; i < first->len; i++)
        if (!frames_equal(&a->info, first->pdata[i], second->pdata[i]))
            return true;
    return false;
}
