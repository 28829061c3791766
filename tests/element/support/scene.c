#include "scene.h"

#include <math.h>

#define PIXELS_PER_STREAK 600
#define SLANT 0.15f /* columns per row */

static guint8 *sample_at(const GstVideoFrame *frame, int c, int x, int y)
{
    return (guint8 *)GST_VIDEO_FRAME_COMP_DATA(frame, c) +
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

static bool is_chroma(const GstVideoFrame *frame, int c)
{
    return GST_VIDEO_INFO_IS_YUV(&frame->info) && (c == 1 || c == 2);
}

/* Bricks of several shades, with a fine grain. */
static int wall(int x, int y)
{
    int row = y / 14, column = (x + row % 2 * 17) / 34;
    return 60 + (row * 7 + column * 13) % 9 * 6 + (x * 5 + y * 3 + x * y) % 5;
}

static void draw_wall(GstVideoFrame *frame, int c)
{
    int extra_bits = (int)GST_VIDEO_FRAME_COMP_DEPTH(frame, c) - 8;
    int width = GST_VIDEO_FRAME_COMP_WIDTH(frame, c);
    int height = GST_VIDEO_FRAME_COMP_HEIGHT(frame, c);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            int value = is_chroma(frame, c) ? 102 + 14 * c + wall(x, y) / 16 : wall(x, y) + 9 * c;
            put(frame, c, x, y, (value << extra_bits) + (x + y) % (1 << extra_bits));
        }
    }
}

/* Rain has no colour, so it brightens luma, or all of red, green and blue. */
static void brighten(GstVideoFrame *frame, int x, int y, float amount)
{
    if (x < 0 || y < 0 || x >= frame->info.width || y >= frame->info.height)
        return;
    for (int c = 0; c < (GST_VIDEO_INFO_IS_RGB(&frame->info) ? 3 : 1); c++) {
        int scale = 1 << (GST_VIDEO_FRAME_COMP_DEPTH(frame, c) - 8);
        put(frame, c, x, y, MIN(get(frame, c, x, y) + (int)amount * scale, 235 * scale));
    }
}

static void draw_streak(GstVideoFrame *frame, GRand *random)
{
    int length = g_rand_int_range(random, 14, 40);
    int top = g_rand_int_range(random, -length / 2, frame->info.height);
    float left = (float)g_rand_double_range(random, 0, frame->info.width);
    float brightness = (float)g_rand_double_range(random, 30, 80);
    for (int i = 0; i < length; i++) {
        float centre = left + SLANT * (float)i;
        float along = brightness * fminf(1, (float)MIN(i + 1, length - i) / 4);
        for (int x = (int)centre - 1; x <= (int)centre + 2; x++)
            brighten(frame, x, top + i, along * fmaxf(0, 1 - fabsf((float)x - centre) / 1.5f));
    }
}

void scene_draw(GstVideoFrame *frame, int index, bool rain)
{
    for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS(frame); c++)
        draw_wall(frame, (int)c);
    if (!rain)
        return;
    g_autoptr(GRand) random = g_rand_new_with_seed(index);
    for (int i = 0; i <= frame->info.width * frame->info.height / PIXELS_PER_STREAK; i++)
        draw_streak(frame, random);
}

GstBuffer *scene_buffer(const GstVideoInfo *info, int index, bool rain)
{
    GstBuffer *buffer = gst_buffer_new_wrapped(g_malloc0(info->size), info->size);
    g_auto(GstVideoFrame) frame;
    g_assert_true(gst_video_frame_map(&frame, info, buffer, GST_MAP_READWRITE));
    scene_draw(&frame, index, rain);
    return buffer;
}

GstPadProbeReturn scene_probe(GstPad *pad, GstPadProbeInfo *probe, gpointer data G_GNUC_UNUSED)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    GstVideoInfo info;
    GstVideoFrame frame;
    probe->data = gst_buffer_make_writable(probe->data);
    /* A pad that is being stopped has lost its caps. */
    if (caps && gst_video_info_from_caps(&info, caps) &&
        gst_video_frame_map(&frame, &info, probe->data, GST_MAP_READWRITE)) {
        scene_draw(&frame, (int)GST_BUFFER_OFFSET(probe->data), true);
        gst_video_frame_unmap(&frame);
    }
    return GST_PAD_PROBE_OK;
}

double picture_distance(const GstVideoInfo *info, GstBuffer *a, GstBuffer *b, int component)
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

bool picture_equal(const GstVideoInfo *info, GstBuffer *a, GstBuffer *b)
{
    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS(info); c++)
        if (picture_distance(info, a, b, (int)c) > 0)
            return false;
    return true;
}
