#include "picture/convert.h"

static const enum AVPixelFormat jpeg_formats[] = {AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_YUVJ422P,
                                                  AV_PIX_FMT_YUVJ444P, AV_PIX_FMT_NONE};

bool picture_is_rgb(enum AVPixelFormat format)
{
    return av_pix_fmt_desc_get(format)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL);
}

static bool is_always_full_range(enum AVPixelFormat format)
{
    return picture_is_rgb(format) || g_str_has_prefix(av_get_pix_fmt_name(format), "yuvj");
}

static bool is_grey(enum AVPixelFormat format)
{
    return av_pix_fmt_desc_get(format)->nb_components < 3 && !picture_is_rgb(format);
}

static bool has_alpha(enum AVPixelFormat format)
{
    return av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_ALPHA;
}

bool picture_is_full_range(const AVFrame *frame)
{
    return is_always_full_range(frame->format) || frame->color_range == AVCOL_RANGE_JPEG ||
           (is_grey(frame->format) && frame->color_range != AVCOL_RANGE_MPEG);
}

enum AVPixelFormat picture_format_for(const AVCodec *encoder, const AVFrame *frame)
{
    const enum AVPixelFormat *formats =
        encoder->id == AV_CODEC_ID_MJPEG ? jpeg_formats : libav_pixel_formats(encoder);
    if (!formats)
        return frame->format;
    for (const enum AVPixelFormat *format = formats; *format != AV_PIX_FMT_NONE; format++)
        if (*format == frame->format)
            return *format;
    return avcodec_find_best_pix_fmt_of_list(formats, frame->format, has_alpha(frame->format),
                                             NULL);
}

const char *picture_loss(enum AVPixelFormat from, enum AVPixelFormat to)
{
    if (av_pix_fmt_desc_get(to)->comp[0].depth < av_pix_fmt_desc_get(from)->comp[0].depth)
        return "the bit depth";
    return has_alpha(from) && !has_alpha(to) ? "transparency" : NULL;
}

AVFrame *picture_convert(struct SwsContext **scaler, const AVFrame *frame,
                         enum AVPixelFormat format, GError **error)
{
    if (format == frame->format)
        return libav_need(av_frame_clone(frame));

    g_autoptr(AVFrame) result = libav_need(av_frame_alloc());
    result->format = format;
    result->width = frame->width;
    result->height = frame->height;
    libav_must(av_frame_get_buffer(result, 0));
    libav_must(av_frame_copy_props(result, frame));
    if (picture_is_rgb(format) != picture_is_rgb(frame->format)) {
        result->colorspace = picture_is_rgb(format) ? AVCOL_SPC_RGB : AVCOL_SPC_BT470BG;
        result->color_range = AVCOL_RANGE_MPEG;
    } else if (picture_is_full_range(frame)) {
        result->color_range = AVCOL_RANGE_JPEG;
    }
    if (is_always_full_range(format))
        result->color_range = AVCOL_RANGE_JPEG;

    *scaler = sws_getCachedContext(
        *scaler, frame->width, frame->height, frame->format, frame->width, frame->height, format,
        SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, NULL, NULL, NULL);
    if (!*scaler) {
        fail(error, "cannot convert pixels from %s to %s", av_get_pix_fmt_name(frame->format),
             av_get_pix_fmt_name(format));
        return NULL;
    }
    const int *matrix =
        sws_getCoefficients(picture_is_rgb(format) ? frame->colorspace : result->colorspace);
    sws_setColorspaceDetails(*scaler, matrix, picture_is_full_range(frame), matrix,
                             picture_is_full_range(result), 0, 1 << 16, 1 << 16);
    const int code = sws_scale(*scaler, (const uint8_t *const *)frame->data, frame->linesize, 0,
                               frame->height, result->data, result->linesize);
    return libav_check(code, "cannot convert the pixels", error) ? g_steal_pointer(&result) : NULL;
}

void picture_describe(AVCodecContext *encoder, const AVFrame *frame)
{
    encoder->width = frame->width;
    encoder->height = frame->height;
    encoder->pix_fmt = frame->format;
    encoder->sample_aspect_ratio = frame->sample_aspect_ratio;
    encoder->color_range = frame->color_range;
    encoder->color_primaries = frame->color_primaries;
    encoder->color_trc = frame->color_trc;
    encoder->colorspace = frame->colorspace;
    encoder->chroma_sample_location = frame->chroma_location;
}
