/* A format that the library lacks is filtered as an 8-bit stand-in, and the change is added to the
 * original. So alpha, low bits and every pixel without rain stay as they were. */
#include "picture/filter.h"

#include "picture/convert.h"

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

static enum AVPixelFormat choose_stand_in(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    if (picture_is_rgb(format))
        return AV_PIX_FMT_RGB24;
    if (layout->nb_components < 3 || layout->log2_chroma_w > 1 ||
        layout->log2_chroma_h > layout->log2_chroma_w)
        return AV_PIX_FMT_GRAY8;
    return layout->log2_chroma_h   ? AV_PIX_FMT_YUV420P
           : layout->log2_chroma_w ? AV_PIX_FMT_YUV422P
                                   : AV_PIX_FMT_YUV444P;
}

/* Fills the stand-in from `source`; or, given `result`, adds the stand-in's change to that. */
static void exchange(AVFrame *stand_in, const AVFrame *source, AVFrame *result)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(source->format);
    const AVPixFmtDescriptor *small = av_pix_fmt_desc_get(stand_in->format);
    g_autofree uint16_t *line = g_new(uint16_t, source->width);
    for (int c = 0; c < small->nb_components; c++) {
        const AVComponentDescriptor *to = &small->comp[c];
        const int width = AV_CEIL_RSHIFT(source->width, c ? small->log2_chroma_w : 0);
        const int height = AV_CEIL_RSHIFT(source->height, c ? small->log2_chroma_h : 0);
        const int shift = layout->comp[c].depth - 8;
        for (int y = 0; y < height; y++) {
            uint8_t *row =
                stand_in->data[to->plane] + y * stand_in->linesize[to->plane] + to->offset;
            av_read_image_line(line, (const uint8_t **)source->data, source->linesize, layout, 0, y,
                               c, width, 0);
            if (!result) {
                for (int x = 0; x < width; x++)
                    row[x * to->step] = line[x] >> shift;
                continue;
            }
            for (int x = 0; x < width; x++)
                line[x] = row[x * to->step] << shift | (line[x] & ((1 << shift) - 1));
            av_write_image_line(line, result->data, result->linesize, layout, 0, y, c, width);
        }
    }
    for (int c = small->nb_components; result && c < layout->nb_components; c++) {
        const bool chroma = layout->nb_components > 2 && c < 3;
        const int width = AV_CEIL_RSHIFT(source->width, chroma ? layout->log2_chroma_w : 0);
        const int height = AV_CEIL_RSHIFT(source->height, chroma ? layout->log2_chroma_h : 0);
        for (int y = 0; y < height; y++) {
            av_read_image_line(line, (const uint8_t **)source->data, source->linesize, layout, 0, y,
                               c, width, 0);
            av_write_image_line(line, result->data, result->linesize, layout, 0, y, c, width);
        }
    }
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
        filter->stand_in = libav_need(av_frame_alloc());
        filter->stand_in->format = choose_stand_in(filter->output_format);
        filter->stand_in->width = like->width;
        filter->stand_in->height = like->height;
        libav_must(av_frame_get_buffer(filter->stand_in, 0));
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
        exchange(filter->stand_in, source, NULL);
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
        memset(result->buf[0]->data, 0, result->buf[0]->size); /* av_write_image_line ORs */
        exchange(filter->stand_in, source, result);
    }
    return result;
}
