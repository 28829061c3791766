#include "picture/filter.h"

#include "picture/convert.h"
#include "picture/stand_in.h"

#include <libavutil/imgutils.h>

#define ALIGNMENT 64

static const struct {
    enum AVPixelFormat libav;
    DerainFormat derain;
} formats[] = {
    {AV_PIX_FMT_YUV420P, DERAIN_FORMAT_I420},
    {AV_PIX_FMT_YUVJ420P, DERAIN_FORMAT_I420},
    {AV_PIX_FMT_YUV422P, DERAIN_FORMAT_Y42B},
    {AV_PIX_FMT_YUVJ422P, DERAIN_FORMAT_Y42B},
    {AV_PIX_FMT_YUV444P, DERAIN_FORMAT_Y444},
    {AV_PIX_FMT_YUVJ444P, DERAIN_FORMAT_Y444},
    {AV_PIX_FMT_NV12, DERAIN_FORMAT_NV12},
    {AV_PIX_FMT_YUYV422, DERAIN_FORMAT_YUY2},
    {AV_PIX_FMT_UYVY422, DERAIN_FORMAT_UYVY},
    {AV_PIX_FMT_GRAY8, DERAIN_FORMAT_GRAY8},
    {AV_PIX_FMT_RGB24, DERAIN_FORMAT_RGB},
    {AV_PIX_FMT_BGR24, DERAIN_FORMAT_BGR},
    {AV_PIX_FMT_RGBA, DERAIN_FORMAT_RGBA},
    {AV_PIX_FMT_BGRA, DERAIN_FORMAT_BGRA},
    {AV_PIX_FMT_ARGB, DERAIN_FORMAT_ARGB},
    {AV_PIX_FMT_BGR0, DERAIN_FORMAT_BGRX},
    {AV_PIX_FMT_YUV420P10LE, DERAIN_FORMAT_I420_10LE},
    {AV_PIX_FMT_YUV422P10LE, DERAIN_FORMAT_I422_10LE},
    {AV_PIX_FMT_YUV444P10LE, DERAIN_FORMAT_Y444_10LE},
};

struct Filter {
    DerainFilter *derain;
    DerainVideoInfo info;
    enum AVPixelFormat input_format, output_format;
    struct SwsContext *scaler;
    AVFrame *stand_in; /* NULL if the library takes the output format */
    AVBufferPool *pool;
    GQueue sources;
};

static DerainFormat find_format(enum AVPixelFormat format)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].libav == format)
            return formats[i].derain;
    return DERAIN_FORMAT_COUNT;
}

static bool has_transparent_colour(const AVFrame *frame)
{
    const uint32_t *palette = (const uint32_t *)frame->data[1];
    for (int i = 0; i < AVPALETTE_COUNT; i++)
        if (palette[i] >> 24 != 0xff)
            return true;
    return false;
}

/* Palettes, floats and samples of a few bits cannot take a small change. */
static enum AVPixelFormat choose_output_format(const AVFrame *frame)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    if (layout->flags & AV_PIX_FMT_FLAG_PAL)
        return has_transparent_colour(frame) ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
    if (layout->comp[0].depth > 16 || layout->flags & AV_PIX_FMT_FLAG_FLOAT)
        return AV_PIX_FMT_RGB48;
    if (layout->comp[0].depth < 8 || layout->flags & AV_PIX_FMT_FLAG_BAYER)
        return picture_is_rgb(frame->format) ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_GRAY8;
    return frame->format;
}

static DerainFrame view_of(const AVFrame *pixels, const AVFrame *source)
{
    DerainFrame view = {.flags = libav_is_interlaced(source) ? DERAIN_FRAME_INTERLACED : 0};
    for (int p = 0; p < 3; p++) {
        view.data[p] = pixels->data[p];
        view.stride[p] = pixels->linesize[p];
    }
    return view;
}

bool filter_check_size(int width, int height, GError **error)
{
    return MAX(width, height) <= DERAIN_MAX_SIZE ||
           fail(error, "pictures of %dx%d are past the limit of %dx%d", width, height,
                DERAIN_MAX_SIZE, DERAIN_MAX_SIZE);
}

Filter *filter_new(const AVFrame *like, const DerainSettings *settings, GError **error)
{
    if (!filter_check_size(like->width, like->height, error))
        return NULL;
    g_autoptr(Filter) filter = g_new0(Filter, 1);
    filter->input_format = like->format;
    filter->output_format = choose_output_format(like);
    filter->info = (DerainVideoInfo){find_format(filter->output_format), like->width, like->height,
                                     picture_is_full_range(like)};
    if (filter->info.format == DERAIN_FORMAT_COUNT) {
        filter->stand_in = stand_in_new(filter->output_format, like->width, like->height);
        filter->info.format = find_format(filter->stand_in->format);
    }
    /* Encoders read a little past the last row. */
    const int size = av_image_get_buffer_size(filter->output_format, like->width,
                                              FFALIGN(like->height, 32) + 1, ALIGNMENT);
    filter->pool = libav_need(av_buffer_pool_init(size, av_buffer_allocz));

    filter->derain = derain_filter_new(&filter->info, error);
    if (!filter->derain || !derain_filter_configure(filter->derain, settings, error))
        return NULL;
    return g_steal_pointer(&filter);
}

void filter_free(Filter *filter)
{
    g_queue_clear_full(&filter->sources, (GDestroyNotify)libav_free_frame);
    derain_filter_free(filter->derain);
    sws_freeContext(filter->scaler);
    av_frame_free(&filter->stand_in);
    av_buffer_pool_uninit(&filter->pool);
    g_free(filter);
}

bool filter_accepts(const Filter *filter, const AVFrame *frame)
{
    return frame->format == filter->input_format && frame->width == filter->info.width &&
           frame->height == filter->info.height &&
           picture_is_full_range(frame) == filter->info.full_range;
}

bool filter_push(Filter *filter, const AVFrame *frame, GError **error)
{
    AVFrame *source = picture_convert(&filter->scaler, frame, filter->output_format, error);
    if (!source)
        return false;
    g_queue_push_tail(&filter->sources, source);
    if (filter->stand_in)
        stand_in_fill(filter->stand_in, source);
    const DerainFrame view = view_of(filter->stand_in ? filter->stand_in : source, source);
    derain_filter_push(filter->derain, &view);
    return true;
}

void filter_drain(Filter *filter)
{
    derain_filter_drain(filter->derain);
}

AVFrame *filter_pull(Filter *filter, DerainReport *report)
{
    if (!derain_filter_ready(filter->derain))
        return NULL;
    g_autoptr(AVFrame) source = g_queue_pop_head(&filter->sources);
    AVFrame *result = libav_need(av_frame_alloc());
    result->format = source->format;
    result->width = source->width;
    result->height = source->height;
    result->buf[0] = libav_need(av_buffer_pool_get(filter->pool));
    libav_must(av_image_fill_arrays(result->data, result->linesize, result->buf[0]->data,
                                    result->format, result->width, result->height, ALIGNMENT));
    libav_must(av_frame_copy_props(result, source));

    const DerainFrame view = view_of(filter->stand_in ? filter->stand_in : result, source);
    derain_filter_pull(filter->derain, &view, report);
    if (filter->stand_in) {
        memset(result->buf[0]->data, 0, result->buf[0]->size);
        stand_in_apply(filter->stand_in, source, result);
    }
    return result;
}
