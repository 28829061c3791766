#include "frames.h"

#include "../../library/scene.h"

/* Larger frames repeat the scene, which is slow to paint. */
#define TILE_WIDTH 640
#define TILE_HEIGHT 360

static guint8 *sample_at(const GstVideoFrame *frame, int c, int x, int y)
{
    int offset = GST_VIDEO_FRAME_COMP_POFFSET(frame, c);
    if (GST_VIDEO_FRAME_COMP_DEPTH(frame, c) > 8)
        offset = GST_ROUND_UP_2(offset); /* GStreamer 1.22 puts P010's V at byte 1 */
    return (guint8 *)frame->data[GST_VIDEO_FRAME_COMP_PLANE(frame, c)] + offset +
           (gssize)y * GST_VIDEO_FRAME_COMP_STRIDE(frame, c) +
           x * GST_VIDEO_FRAME_COMP_PSTRIDE(frame, c);
}

static int get(const GstVideoFrame *frame, int c, int x, int y)
{
    const guint8 *at = sample_at(frame, c, x, y);
    const GstVideoFormatInfo *format = frame->info.finfo;
    return format->depth[c] > 8 ? GST_READ_UINT16_LE(at) >> format->shift[c] : *at;
}

static void put(GstVideoFrame *frame, int c, int x, int y, int value)
{
    guint8 *at = sample_at(frame, c, x, y);
    const GstVideoFormatInfo *format = frame->info.finfo;
    if (format->depth[c] > 8)
        GST_WRITE_UINT16_LE(at, value << format->shift[c]);
    else
        *at = value;
}

/* Rain has no colour, so red, green and blue all follow luma. Alpha is any pattern. */
static int scene_value(const Scene *scene, bool rgb, int c, int x, int y)
{
    int at = y % scene->height * scene->width + x % scene->width;
    if (c == 3)
        return (x + 3 * y) % 256;
    return rgb ? scene->planes[0][at] + 8 * c : scene->planes[c][at];
}

void frame_draw(GstVideoFrame *frame, int index, bool rain)
{
    const GstVideoInfo *info = &frame->info;
    g_autoptr(Scene) scene =
        scene_new(MIN(info->width, TILE_WIDTH), MIN(info->height, TILE_HEIGHT), 1, 0, 0);
    if (rain)
        scene_add_rain(scene, STEADY_RAIN, index);

    for (int c = 0; c < (int)GST_VIDEO_INFO_N_COMPONENTS(info); c++) {
        int low_bits = (int)GST_VIDEO_INFO_COMP_DEPTH(info, c) - 8;
        int width = GST_VIDEO_INFO_COMP_WIDTH(info, c),
            height = GST_VIDEO_INFO_COMP_HEIGHT(info, c);
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                int value = scene_value(scene, GST_VIDEO_INFO_IS_RGB(info), c, x, y);
                put(frame, c, x, y, value << low_bits | ((x + y) & ((1 << low_bits) - 1)));
            }
        }
    }
}

GstBuffer *frame_new(const GstVideoInfo *info, int index, bool rain)
{
    GstBuffer *buffer = gst_buffer_new_wrapped(g_malloc0(info->size), info->size);
    g_auto(GstVideoFrame) frame;
    g_assert_true(gst_video_frame_map(&frame, info, buffer, GST_MAP_READWRITE));
    frame_draw(&frame, index, rain);
    return buffer;
}

GstPadProbeReturn frame_draw_probe(GstPad *pad, GstPadProbeInfo *probe, gpointer data G_GNUC_UNUSED)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    GstVideoInfo info;
    GstVideoFrame frame;
    probe->data = gst_buffer_make_writable(probe->data);
    /* A pad that is being stopped has lost its caps. */
    if (caps && gst_video_info_from_caps(&info, caps) &&
        gst_video_frame_map(&frame, &info, probe->data, GST_MAP_READWRITE)) {
        frame_draw(&frame, (int)GST_BUFFER_OFFSET(probe->data), true);
        gst_video_frame_unmap(&frame);
    }
    return GST_PAD_PROBE_OK;
}

double frames_distance(const GstVideoInfo *info, GstBuffer *a, GstBuffer *b, int component)
{
    g_auto(GstVideoFrame) first, second;
    g_assert_true(gst_video_frame_map(&first, info, a, GST_MAP_READ));
    g_assert_true(gst_video_frame_map(&second, info, b, GST_MAP_READ));

    int width = GST_VIDEO_INFO_COMP_WIDTH(info, component);
    int height = GST_VIDEO_INFO_COMP_HEIGHT(info, component);
    gint64 sum = 0;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            sum += abs(get(&first, component, x, y) - get(&second, component, x, y));
    return (double)sum / width / height;
}

bool frames_equal(const GstVideoInfo *info, GstBuffer *a, GstBuffer *b)
{
    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS(info); c++)
        if (frames_distance(info, a, b, (int)c) > 0)
            return false;
    return true;
}
