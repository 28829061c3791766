#include "photo/photo.h"

#include "photo/metadata.h"
#include "picture/convert.h"
#include "picture/filter.h"

#define MAX_FILE_SIZE (600 << 20) /* the largest picture, uncompressed at 16 bits with alpha */

static const PhotoFormat *const formats[] = {&photo_jpeg, &photo_png, &photo_webp};

static const PhotoFormat *format_by_name(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (av_match_ext(path, formats[i]->extensions))
            return formats[i];
    return NULL;
}

bool photo_is_wanted(const Job *job)
{
    return format_by_name(job->report->output);
}

static const PhotoFormat *read_file(const Job *job, GByteArray *bytes, GError **error)
{
    const PhotoFormat *format = NULL;
    uint8_t buffer[65536];
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, job->input)) > 0;) {
        g_byte_array_append(bytes, buffer, size);
        for (size_t i = 0; !format && i < G_N_ELEMENTS(formats); i++)
            format = formats[i]->matches(span_of_array(bytes)) ? formats[i] : NULL;
        if (!format)
            break;
        if (MAX(job->input_size, bytes->len) > MAX_FILE_SIZE) {
            fail(error, "the photo is past the limit of %d MB", MAX_FILE_SIZE >> 20);
            return NULL;
        }
    }
    if (ferror(job->input)) {
        fail_errno(error, "cannot read");
        return NULL;
    }
    if (!format)
        fail(error, "not a JPEG, PNG or WebP photo, so it cannot become %s", job->report->output);
    return format;
}

static AVFrame *decode(const PhotoFormat *format, Span file, GError **error)
{
    g_autoptr(AVCodecContext) decoder =
        libav_need(avcodec_alloc_context3(avcodec_find_decoder(format->codec)));
    g_autoptr(AVPacket) packet = libav_need(av_packet_alloc());
    g_autoptr(AVFrame) frame = libav_need(av_frame_alloc());
    decoder->max_pixels = FILTER_MAX_PIXELS;
    libav_must(av_new_packet(packet, file.size));
    memcpy(packet->data, file.data, file.size);

    int code = avcodec_open2(decoder, NULL, NULL);
    if (code >= 0)
        code = avcodec_send_packet(decoder, packet);
    if (code >= 0)
        code = avcodec_receive_frame(decoder, frame);
    return libav_check(code == AVERROR(EAGAIN) ? AVERROR_INVALIDDATA : code,
                       "the photo does not decode", error)
               ? g_steal_pointer(&frame)
               : NULL;
}

static AVFrame *derain(const Job *job, const AVFrame *frame, const char *encoder, GError **error)
{
    g_autoptr(Filter) filter = filter_new(frame, &job->options->settings, error);
    if (!filter || !filter_push(filter, frame, error))
        return NULL;
    filter_drain(filter);
    DerainReport rain;
    AVFrame *result = filter_pull(filter, &rain);
    TrackReport *track = report_add_track(job->report, 0, frame->width, frame->height);
    track->encoder = encoder;
    report_frame(track, 0, rain.rain_level, rain.raining);
    return result;
}

static AVPacket *encode(const Job *job, const PhotoFormat *format, const AVFrame *source,
                        const Metadata *metadata, GError **error)
{
    const AVCodec *codec = avcodec_find_encoder_by_name(format->encoder);
    if (!codec) {
        fail(error, "this FFmpeg cannot write %s", format->name);
        return NULL;
    }
    /* WebP's YUV has a limited range, so libwebp is given RGB unless that is what we have. */
    const enum AVPixelFormat pixels = format == &photo_webp && picture_is_full_range(source)
                                          ? AV_PIX_FMT_RGB32
                                          : picture_format_for(codec, source);
    struct SwsContext *scaler = NULL;
    g_autoptr(AVFrame) frame = picture_convert(&scaler, source, pixels, error);
    sws_freeContext(scaler);
    if (!frame)
        return NULL;
    if (picture_loss(source->format, pixels))
        report_lost(job->report, "%s, in %s", picture_loss(source->format, pixels), format->name);
    libav_drop_side_data(frame);
    if (format == &photo_png && metadata->profile->len) {
        AVFrameSideData *profile = libav_need(
            av_frame_new_side_data(frame, AV_FRAME_DATA_ICC_PROFILE, metadata->profile->len));
        memcpy(profile->data, metadata->profile->data, profile->size);
    }

    g_autoptr(AVCodecContext) encoder = libav_need(avcodec_alloc_context3(codec));
    picture_describe(encoder, frame);
    encoder->time_base = (AVRational){1, 1};
    if (format == &photo_jpeg) {
        encoder->flags |= AV_CODEC_FLAG_QSCALE;
        encoder->qmin = 1;
        encoder->global_quality = frame->quality = FF_QP2LAMBDA;
    } else if (format == &photo_webp) {
        av_opt_set_int(encoder->priv_data, "lossless", metadata->lossless, 0);
        av_opt_set_double(encoder->priv_data, "quality", metadata->lossless ? 50 : 95, 0);
    } else {
        av_opt_set(encoder->priv_data, "pred", "paeth", 0);
    }
    g_autoptr(AVPacket) packet = libav_need(av_packet_alloc());
    int code = avcodec_open2(encoder, NULL, NULL);
    if (code >= 0)
        code = avcodec_send_frame(encoder, frame);
    if (code >= 0)
        code = avcodec_send_frame(encoder, NULL);
    if (code >= 0)
        code = avcodec_receive_packet(encoder, packet);
    return libav_check(code, "cannot encode the photo", error) ? g_steal_pointer(&packet) : NULL;
}

static bool check(const Metadata *metadata, const PhotoFormat *format, GError **error)
{
    if (metadata->animated)
        return fail(error, "this %s is animated, and a photo would keep only its first frame",
                    format->name);
    if (metadata->cmyk)
        return fail(error, "CMYK photos are not supported; save it as RGB");
    if (metadata->cut_off && format != &photo_jpeg)
        return fail(error, "the photo is cut off, and does not decode");
    return filter_check_size(metadata->width, metadata->height, error);
}

bool photo_process(const Job *job, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    const PhotoFormat *from = read_file(job, bytes, error);
    const PhotoFormat *to = format_by_name(job->report->output);
    if (!from)
        return false;
    g_auto(Metadata) metadata;
    metadata_init(&metadata);
    from->read(&metadata, span_of_array(bytes));
    if (!check(&metadata, from, error))
        return false;

    g_autoptr(AVFrame) frame =
        decode(from, (Span){bytes->data, bytes->len - metadata.trailer.size}, error);
    if (!frame)
        return false;
    metadata.width = frame->width;
    metadata.height = frame->height;
    const AVFrameSideData *profile = av_frame_get_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
    if (profile && !metadata.profile->len)
        put_span(metadata.profile, (Span){profile->data, profile->size});
    g_autoptr(AVFrame) result = derain(job, frame, to->encoder, error);
    g_autoptr(AVPacket) packet = result ? encode(job, to, result, &metadata, error) : NULL;
    if (!packet)
        return false;

    g_autoptr(GByteArray) out = g_byte_array_new();
    to->write(out, (Span){packet->data, packet->size}, &metadata, to == from, job->options->tag,
              job->report);
    if (to == from)
        put_span(out, metadata.trailer);
    if (to != from && metadata.own_names->len)
        report_lost(job->report, "%s's %s", from->name, metadata.own_names->str);
    if (to != from && metadata.trailer.size)
        report_lost(job->report, "%zu bytes after the picture", metadata.trailer.size);
    if ((job->report->cut_off = metadata.cut_off))
        report_warn(job->report, "the photo is cut off after %u bytes", bytes->len);
    return fwrite(out->data, 1, out->len, job->output) == out->len ||
           fail_errno(error, CANNOT_WRITE);
}
