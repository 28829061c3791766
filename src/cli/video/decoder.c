#include "video/decoder.h"

#include "picture/filter.h"

#define RING_SIZE 256 /* more packets than any decoder holds */
#define TAIL_SIZE 4   /* damage this near the end means that the recording was cut off */

struct Decoder {
    AVCodecContext *context;
    AVStream *stream;
    int64_t frame_duration;
    Origin origins[RING_SIZE];
    intptr_t packets;
    int64_t frames, first_pts, next_pts;
    int64_t damaged, first_damaged_pts;
    intptr_t last_damaged_packet;
    int64_t undecodable_start; /* packets before the first frame's */
    int64_t hidden_start;      /* those of them that the container meant to hide */
};

Decoder *decoder_new(const Input *input, AVStream *stream, GError **error)
{
    Decoder *decoder = g_new0(Decoder, 1);
    decoder->stream = stream;
    decoder->frame_duration =
        MAX(1, av_rescale_q(1, av_inv_q(input_frame_rate(input, stream)), stream->time_base));

    const AVCodec *codec = avcodec_find_decoder(stream->codecpar->codec_id);
    AVCodecContext *context = decoder->context = libav_need(avcodec_alloc_context3(codec));
    libav_must(avcodec_parameters_to_context(context, stream->codecpar));
    context->pkt_timebase = stream->time_base;
    context->thread_count = MIN(input->job->options->settings.n_threads, 16);
    context->flags |= LIBAV_FLAG_SERIALS | AV_CODEC_FLAG_UNALIGNED;
    context->max_pixels = FILTER_MAX_PIXELS;
    if (!libav_check(avcodec_open2(context, codec, NULL), "cannot decode the video", error))
        g_clear_pointer(&decoder, decoder_free);
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    for (int i = 0; i < RING_SIZE; i++)
        sei_clear(&decoder->origins[i].sei);
    avcodec_free_context(&decoder->context);
    g_free(decoder);
}

static void note_damage(Decoder *decoder, intptr_t packet)
{
    if (!decoder->damaged++)
        decoder->first_damaged_pts = decoder->next_pts;
    decoder->last_damaged_packet = MAX(decoder->last_damaged_packet, packet);
}

void decoder_send(Decoder *decoder, AVPacket *packet)
{
    if (packet && !packet->size)
        return;
    if (packet) {
        Origin *origin = &decoder->origins[decoder->packets % RING_SIZE];
        sei_clear(&origin->sei);
        *origin = (Origin){.duration = packet->duration,
                           .position = packet->pos,
                           .key = packet->flags & AV_PKT_FLAG_KEY};
        sei_extract(&origin->sei, decoder->stream->codecpar, packet);
        libav_set_serial(decoder->context, packet, decoder->packets++);
        decoder->hidden_start += !decoder->frames && packet->flags & AV_PKT_FLAG_DISCARD;
    }
    if (avcodec_send_packet(decoder->context, packet) < 0 && decoder->frames)
        note_damage(decoder, decoder->packets);
}

AVFrame *decoder_receive(Decoder *decoder, Origin *origin)
{
    g_autoptr(AVFrame) frame = libav_need(av_frame_alloc());
    for (int code, tries = 0; (code = avcodec_receive_frame(decoder->context, frame)) < 0;) {
        if (code == AVERROR(EAGAIN) || code == AVERROR_EOF || ++tries > RING_SIZE)
            return NULL;
        if (decoder->frames)
            note_damage(decoder, decoder->packets);
    }
    const intptr_t serial = CLAMP(libav_get_serial(frame), 0, decoder->packets);
    Origin *stored = &decoder->origins[serial % RING_SIZE];
    *origin = *stored;
    stored->sei = (Sei){0};

    /* Raw streams have no times, and AVI has none for the frames that a decoder holds back. */
    origin->pts = frame->pts != AV_NOPTS_VALUE ? frame->pts : frame->best_effort_timestamp;
    if (origin->pts < INT64_MIN / 4 || origin->pts > INT64_MAX / 4)
        origin->pts = decoder->next_pts;
    if (origin->duration <= 0 || origin->duration > INT32_MAX || libav_is_interlaced(frame))
        origin->duration = decoder->frame_duration; /* a packet may be one field */
    if (!decoder->frames++) {
        decoder->first_pts = decoder->next_pts = origin->pts;
        /* A reordered first frame, or a second field, comes a few packets in. */
        if (serial > 2 * decoder->context->has_b_frames)
            decoder->undecodable_start = serial - decoder->hidden_start;
    }
    if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
        note_damage(decoder, serial);
    decoder->next_pts = origin->pts + origin->duration;

    frame->sample_aspect_ratio = av_guess_sample_aspect_ratio(NULL, decoder->stream, frame);
    return g_steal_pointer(&frame);
}

void decoder_report_damage(const Decoder *decoder, Report *report)
{
    if (decoder->undecodable_start > 0)
        report_warn(report, "the first %" PRId64 " packets of stream %d do not decode",
                    decoder->undecodable_start, decoder->stream->index);
    const bool at_end = decoder->packets - decoder->last_damaged_packet <= TAIL_SIZE;
    if (decoder->damaged && at_end)
        report->cut_off = true;
    if (decoder->damaged > at_end)
        report_warn(report, "stream %d is damaged near %.2f s; what decodes is kept",
                    decoder->stream->index,
                    (decoder->first_damaged_pts - decoder->first_pts) *
                        av_q2d(decoder->stream->time_base));
}
