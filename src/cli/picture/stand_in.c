#include "picture/stand_in.h"

#include "picture/convert.h"

static enum AVPixelFormat choose_format(enum AVPixelFormat format)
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

AVFrame *stand_in_new(enum AVPixelFormat format, int width, int height)
{
    AVFrame *frame = libav_need(av_frame_alloc());
    frame->format = choose_format(format);
    frame->width = width;
    frame->height = height;
    libav_must(av_frame_get_buffer(frame, 0));
    return frame;
}

typedef struct {
    int width, height;
    int low_bits; /* those under the top 8 */
} Component;

static Component component_of(const AVFrame *frame, int c)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const bool chroma = layout->nb_components > 2 && (c == 1 || c == 2);
    return (Component){AV_CEIL_RSHIFT(frame->width, chroma ? layout->log2_chroma_w : 0),
                       AV_CEIL_RSHIFT(frame->height, chroma ? layout->log2_chroma_h : 0),
                       layout->comp[c].depth - 8};
}

static void read_line(uint16_t *line, const AVFrame *frame, int c, int y)
{
    av_read_image_line(line, (const uint8_t **)frame->data, frame->linesize,
                       av_pix_fmt_desc_get(frame->format), 0, y, c, component_of(frame, c).width,
                       0);
}

static uint8_t *row_of(const AVFrame *frame, const AVComponentDescriptor *place, int y)
{
    return frame->data[place->plane] + y * frame->linesize[place->plane] + place->offset;
}

void stand_in_fill(AVFrame *stand_in, const AVFrame *source)
{
    const AVPixFmtDescriptor *small = av_pix_fmt_desc_get(stand_in->format);
    g_autofree uint16_t *line = g_new(uint16_t, source->width);
    for (int c = 0; c < small->nb_components; c++) {
        const Component component = component_of(source, c);
        for (int y = 0; y < component.height; y++) {
            uint8_t *row = row_of(stand_in, &small->comp[c], y);
            read_line(line, source, c, y);
            for (int x = 0; x < component.width; x++)
                row[x * small->comp[c].step] = line[x] >> component.low_bits;
        }
    }
}

void stand_in_apply(const AVFrame *stand_in, const AVFrame *source, AVFrame *result)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(source->format);
    const AVPixFmtDescriptor *small = av_pix_fmt_desc_get(stand_in->format);
    g_autofree uint16_t *line = g_new(uint16_t, source->width);
    for (int c = 0; c < layout->nb_components; c++) {
        const Component component = component_of(source, c);
        for (int y = 0; y < component.height; y++) {
            read_line(line, source, c, y);
            if (c < small->nb_components) {
                const uint8_t *row = row_of(stand_in, &small->comp[c], y);
                for (int x = 0; x < component.width; x++)
                    line[x] = row[x * small->comp[c].step] << component.low_bits |
                              (line[x] & ((1 << component.low_bits) - 1));
            }
            av_write_image_line(line, result->data, result->linesize, layout, 0, y, c,
                                component.width);
        }
    }
}
