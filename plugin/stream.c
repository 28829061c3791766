#include "stream.h"

static const GstVideoFormat FORMATS[DERAIN_FORMAT_COUNT] = {
    [DERAIN_FORMAT_I420] = GST_VIDEO_FORMAT_I420,
    [DERAIN_FORMAT_YV12] = GST_VIDEO_FORMAT_YV12,
    [DERAIN_FORMAT_NV12] = GST_VIDEO_FORMAT_NV12,
    [DERAIN_FORMAT_NV21] = GST_VIDEO_FORMAT_NV21,
    [DERAIN_FORMAT_Y42B] = GST_VIDEO_FORMAT_Y42B,
    [DERAIN_FORMAT_NV16] = GST_VIDEO_FORMAT_NV16,
    [DERAIN_FORMAT_Y444] = GST_VIDEO_FORMAT_Y444,
    [DERAIN_FORMAT_YUY2] = GST_VIDEO_FORMAT_YUY2,
    [DERAIN_FORMAT_UYVY] = GST_VIDEO_FORMAT_UYVY,
    [DERAIN_FORMAT_GRAY8] = GST_VIDEO_FORMAT_GRAY8,
    [DERAIN_FORMAT_RGB] = GST_VIDEO_FORMAT_RGB,
    [DERAIN_FORMAT_BGR] = GST_VIDEO_FORMAT_BGR,
    [DERAIN_FORMAT_RGBA] = GST_VIDEO_FORMAT_RGBA,
    [DERAIN_FORMAT_BGRA] = GST_VIDEO_FORMAT_BGRA,
    [DERAIN_FORMAT_ARGB] = GST_VIDEO_FORMAT_ARGB,
    [DERAIN_FORMAT_ABGR] = GST_VIDEO_FORMAT_ABGR,
    [DERAIN_FORMAT_RGBX] = GST_VIDEO_FORMAT_RGBx,
    [DERAIN_FORMAT_BGRX] = GST_VIDEO_FORMAT_BGRx,
    [DERAIN_FORMAT_XRGB] = GST_VIDEO_FORMAT_xRGB,
    [DERAIN_FORMAT_XBGR] = GST_VIDEO_FORMAT_xBGR,
    [DERAIN_FORMAT_I420_10LE] = GST_VIDEO_FORMAT_I420_10LE,
    [DERAIN_FORMAT_I422_10LE] = GST_VIDEO_FORMAT_I422_10LE,
    [DERAIN_FORMAT_Y444_10LE] = GST_VIDEO_FORMAT_Y444_10LE,
    [DERAIN_FORMAT_P010_10LE] = GST_VIDEO_FORMAT_P010_10LE,
};

GstCaps *stream_template_caps(void)
{
    GstCaps *formats = gst_video_make_raw_caps(FORMATS, G_N_ELEMENTS(FORMATS));
    GstCaps *limits =
        gst_caps_from_string("video/x-raw, interlace-mode={progressive, interleaved, mixed}");
    gst_caps_set_simple(limits, "width", GST_TYPE_INT_RANGE, 1, DERAIN_MAX_SIZE, "height",
                        GST_TYPE_INT_RANGE, 1, DERAIN_MAX_SIZE, NULL);
    GstCaps *caps = gst_caps_intersect(formats, limits);
    gst_caps_unref(formats);
    gst_caps_unref(limits);
    return caps;
}

Stream *stream_new(GstCaps *caps, GError **error)
{
    GstVideoInfo info;
    if (!gst_video_info_from_caps(&info, caps)) {
        g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "the caps are incomplete");
        return NULL;
    }

    DerainVideoInfo video = {
        .width = info.width,
        .height = info.height,
        .full_range = info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255,
    };
    while (video.format < DERAIN_FORMAT_COUNT && FORMATS[video.format] != info.finfo->format)
        video.format++;
    DerainFilter *filter = derain_filter_new(&video, error);
    if (!filter)
        return NULL;

    Stream *stream = g_atomic_rc_box_new(Stream);
    *stream = (Stream){gst_caps_ref(caps), info, filter};
    return stream;
}

Stream *stream_ref(Stream *stream)
{
    return g_atomic_rc_box_acquire(stream);
}

static void stream_clear(gpointer data)
{
    Stream *stream = data;
    gst_caps_unref(stream->caps);
    derain_filter_free(stream->filter);
}

void stream_unref(Stream *stream)
{
    g_atomic_rc_box_release_full(stream, stream_clear);
}

/* GStreamer checks a buffer's size against the caps, but takes a GstVideoMeta at its word. */
static bool is_whole(const GstVideoInfo *info, const GstVideoFrame *mapped)
{
    for (guint c = 0; mapped->meta && c < GST_VIDEO_INFO_N_COMPONENTS(info); c++) {
        guint plane = GST_VIDEO_INFO_COMP_PLANE(info, c);
        const GstMapInfo *map = &mapped->map[plane];
        gssize last_row =
            (guint8 *)mapped->data[plane] - map->data +
            (gssize)(GST_VIDEO_INFO_COMP_HEIGHT(info, c) - 1) * mapped->info.stride[plane];
        gssize row = GST_VIDEO_INFO_COMP_WIDTH(info, c) * GST_VIDEO_INFO_COMP_PSTRIDE(info, c);
        if (last_row < 0 || (gsize)(last_row + row) > map->size)
            return false;
    }
    return true;
}

bool stream_map(Stream *stream, GstBuffer *buffer, GstMapFlags flags, GstVideoFrame *mapped)
{
    if (!gst_video_frame_map(mapped, &stream->info, buffer,
                             flags | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
        return false;
    if (is_whole(&stream->info, mapped))
        return true;
    gst_video_frame_unmap(mapped);
    return false;
}

DerainFrame stream_frame(const GstVideoFrame *mapped)
{
    DerainFrame frame = {
        .flags = GST_VIDEO_FRAME_IS_INTERLACED(mapped) ? DERAIN_FRAME_INTERLACED : 0,
    };
    for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(mapped); plane++) {
        frame.data[plane] = GST_VIDEO_FRAME_PLANE_DATA(mapped, plane);
        frame.stride[plane] = GST_VIDEO_FRAME_PLANE_STRIDE(mapped, plane);
    }
    return frame;
}
