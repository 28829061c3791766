/* The encoder sees frames numbered at a steady rate, so that no encoder can round, refuse or
 * reorder the real times. Its packets get those back by number. */
#include "video/encoder.h"

#include "picture/convert.h"

#include <libavutil/mastering_display_metadata.h>

#define RING_SIZE 1024 /* more frames than any encoder holds */
#define MAX_REORDER 16

struct Encoder {
    const Job *job;
    const Codec *codec;
    Writer *writer;
    int index;
    const AVStream *stream;
    AVRational frame_rate;
    bool reorders;

    AVCodecContext *context; /* NULL before the first frame */
    struct SwsContext *scaler;
    Origin origins[RING_SIZE];
    int64_t frames, packets; /* since the context was opened */
};

Encoder *encoder_new(const Input *input, AVStream *stream, const Codec *codec, Writer *writer)
{
    Encoder *encoder = g_new0(Encoder, 1);
    encoder->job = input->job;
    encoder->codec = codec;
    encoder->writer = writer;
    encoder->index = stream->index;
    encoder->stream = stream;
    encoder->frame_rate = input_frame_rate(input, stream);
    /* A recording without B-frames keeps its order and its decoding times. */
    encoder->reorders = writer->allows_reordering &&
                        (stream->codecpar->video_delay > 0 || input_is(input, "yuv4mpegpipe"));
    return encoder;
}

void encoder_free(Encoder *encoder)
{
    for (int i = 0; i < RING_SIZE; i++)
        sei_clear(&encoder->origins[i].sei);
    avcodec_free_context(&encoder->context);
    sws_freeContext(encoder->scaler);
    g_free(encoder);
}

static enum AVPixelFormat choose_format(const AVCodec *codec, const AVFrame *frame)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const bool deep = layout->comp[0].depth > 8, rgb = picture_is_rgb(frame->format);
    if (codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC) {
        /* These cannot have half a chroma sample, and few players show their RGB. */
        if ((frame->width & 1 && (rgb || layout->log2_chroma_w)) ||
            (frame->height & 1 && (rgb || layout->log2_chroma_h)))
            return deep ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P;
        if (rgb && !(layout->flags & AV_PIX_FMT_FLAG_PLANAR))
            return deep ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P;
    }
    /* Y4M has planar YUV and grey alone. */
    if (codec->id == AV_CODEC_ID_WRAPPED_AVFRAME &&
        (rgb || av_pix_fmt_count_planes(frame->format) != layout->nb_components))
        return deep ? AV_PIX_FMT_YUV444P16 : AV_PIX_FMT_YUV444P;
    return picture_format_for(codec, frame);
}

static long in_units(AVRational value, int units)
{
    return value.den ? (long)av_rescale(value.num, units, value.den) : 0;
}

/* x264 and x265 take HDR10's levels as text, under different names. */
static void set_x26x_parameters(const Encoder *encoder, const AVFrame *frame)
{
    const bool x265 = encoder->context->codec_id == AV_CODEC_ID_HEVC;
    g_autoptr(GString) text = g_string_new(x265 ? "log-level=none" : "");
    if (x265 && encoder->context->thread_count)
        g_string_append_printf(text, ":pools=%d", encoder->context->thread_count);
    if (x265 && !encoder->reorders)
        g_string_append(text, ":bframes=0");
    if (x265 && encoder->job->options->crf == 0)
        g_string_append(text, ":lossless=1");
    encoder->context->thread_count = x265 ? 0 : encoder->context->thread_count;

    const AVFrameSideData *data =
        av_frame_get_side_data(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    const AVMasteringDisplayMetadata *display = data ? (const void *)data->data : NULL;
    if (display) { /* even with values that libav calls invalid, as some phones write */
        g_string_append(text, x265 ? ":master-display=" : ":mastering-display=");
        for (int i = 0; i < 4; i++) {
            const AVRational *xy =
                i < 3 ? display->display_primaries[(i + 1) % 3] : display->white_point;
            g_string_append_printf(text, "%s(%ld,%ld)", (const char *[]){"G", "B", "R", "WP"}[i],
                                   in_units(xy[0], 50000), in_units(xy[1], 50000));
        }
        g_string_append_printf(text, "L(%ld,%ld)", in_units(display->max_luminance, 10000),
                               in_units(display->min_luminance, 10000));
    }
    if ((data = av_frame_get_side_data(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL))) {
        const AVContentLightMetadata *light = (const void *)data->data;
        g_string_append_printf(text, x265 ? ":max-cll=%u,%u" : ":cll=%u,%u", light->MaxCLL,
                               light->MaxFALL);
    }
    av_opt_set(encoder->context, x265 ? "x265-params" : "x264-params",
               text->str + (text->str[0] == ':'), AV_OPT_SEARCH_CHILDREN);
}

static bool open_context(Encoder *encoder, const AVFrame *frame, GError **error)
{
    const bool first = !encoder->context;
    avcodec_free_context(&encoder->context);
    AVCodecContext *context = codec_new_context(encoder->codec, encoder->job->options);
    encoder->context = context;
    encoder->frames = encoder->packets = 0;

    picture_describe(context, frame);
    context->framerate = encoder->frame_rate;
    context->time_base = av_inv_q(encoder->frame_rate);
    if (!encoder->reorders)
        context->max_b_frames = 0;
    if (first ? encoder->writer->wants_global_header : encoder->writer->takes_new_headers)
        context->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    context->field_order = AV_FIELD_PROGRESSIVE;
    if (libav_is_interlaced(frame)) {
        context->field_order = libav_is_top_field_first(frame) ? AV_FIELD_TT : AV_FIELD_BB;
        if (context->codec_id != AV_CODEC_ID_MJPEG)
            context->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
    }
    if (context->codec_id == AV_CODEC_ID_H264 || context->codec_id == AV_CODEC_ID_HEVC)
        set_x26x_parameters(encoder, frame);
    else if (av_frame_get_side_data(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA) &&
             !libav_side_data(encoder->stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, NULL))
        report_lost(encoder->job->report, "HDR10's mastering levels, in %s", encoder->codec->name);
    if (context->codec_id == AV_CODEC_ID_PRORES &&
        encoder->stream->codecpar->codec_id == AV_CODEC_ID_PRORES)
        av_opt_set_int(context->priv_data, "profile", MAX(encoder->stream->codecpar->profile, 2),
                       0);

    g_autofree char *action =
        g_strdup_printf("%s cannot encode %dx%d %s", encoder->codec->encoder, frame->width,
                        frame->height, av_get_pix_fmt_name(frame->format));
    return libav_check(avcodec_open2(context, NULL, NULL), action, error) &&
           (!encoder->writer->start_track ||
            encoder->writer->start_track(encoder->writer, encoder->index, context, error));
}

static Origin *origin_of(Encoder *encoder, int64_t number)
{
    return &encoder->origins[CLAMP(number, 0, encoder->frames - 1) % RING_SIZE];
}

static void restore_origin(Encoder *encoder, AVPacket *packet)
{
    Origin *origin = origin_of(encoder, packet->pts);
    const char *lost = sei_insert(&origin->sei, encoder->context->codec_id, packet);
    if (lost)
        report_lost(encoder->job->report, "%s, in %s", lost, encoder->codec->name);
    sei_clear(&origin->sei);

    const int64_t decoded = packet->dts == AV_NOPTS_VALUE ? packet->pts : packet->dts;
    const Origin *then = origin_of(encoder, decoded);
    packet->pts = origin->pts;
    packet->dts = MIN(then->pts + MIN(decoded, 0) * then->duration, origin->pts);
    packet->duration = origin->duration;
    packet->stream_index = encoder->index;

    /* The nth packet goes no later in the file than the input's nth did. */
    packet->pos = INT64_MAX;
    for (int i = 0; i <= MAX_REORDER; i++)
        packet->pos = MIN(packet->pos, origin_of(encoder, encoder->packets + i)->position);
    encoder->packets++;
}

static bool send_frame(Encoder *encoder, const AVFrame *frame, GError **error)
{
    g_autoptr(AVPacket) packet = libav_need(av_packet_alloc());
    int code = avcodec_send_frame(encoder->context, frame);
    while (code >= 0 && (code = avcodec_receive_packet(encoder->context, packet)) >= 0) {
        restore_origin(encoder, packet);
        if (!encoder->writer->write(encoder->writer, packet, error))
            return false;
    }
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ||
           libav_check(code, "cannot encode the video", error);
}

bool encoder_write(Encoder *encoder, const AVFrame *source, Origin *origin, GError **error)
{
    const AVCodecContext *old = encoder->context;
    const AVCodec *codec = old ? old->codec : avcodec_find_encoder_by_name(encoder->codec->encoder);
    g_autoptr(AVFrame) frame =
        picture_convert(&encoder->scaler, source, choose_format(codec, source), error);
    if (!frame)
        return false;
    if (!old && (codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC))
        sei_add_text(&origin->sei, encoder->job->options->tag);
    if (!old || old->width != frame->width || old->height != frame->height ||
        old->pix_fmt != frame->format || old->color_range != frame->color_range) {
        const char *lost = picture_loss(source->format, frame->format);
        if (lost)
            report_lost(encoder->job->report, "%s, in %s", lost, encoder->codec->name);
        if ((old && !encoder_finish(encoder, error)) || !open_context(encoder, frame, error))
            return false;
    }

    /* The SEI carries these itself; the encoder would write some a second time. */
    libav_drop_side_data(frame);
    frame->pts = encoder->frames++;
    /* Whoever cuts or seeks finds key frames where the camera put them. */
    const bool key = codec->id == encoder->stream->codecpar->codec_id && origin->key;
    frame->pict_type = key ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    frame->quality = encoder->context->global_quality;
    libav_set_duration(frame, 1);
    Origin *stored = origin_of(encoder, frame->pts);
    sei_clear(&stored->sei);
    *stored = *origin;
    origin->sei = (Sei){0};
    return send_frame(encoder, frame, error);
}

bool encoder_finish(Encoder *encoder, GError **error)
{
    if (!encoder->context)
        return fail(error, "no picture of stream %d decodes", encoder->index);
    return send_frame(encoder, NULL, error);
}
