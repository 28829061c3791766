/* Writes any container through libav's muxers. */
#include "container/audit.h"
#include "container/avi.h"
#include "container/ts.h"
#include "container/writer.h"

#include <libavutil/avstring.h>

#define MAX_HELD_BYTES (256 << 20)

typedef struct {
    AVStream *output; /* NULL if the container cannot hold the stream */
    AVRational time_base;
    bool encoded, started;
    int64_t input_dts, input_end; /* the last packet's, before and after the clock's correction */
    int64_t output_dts;
    guint jumps;
    int64_t packets, first_pts;
} Lane;

typedef struct {
    Writer writer;
    const Input *input;
    Report *report;
    Mp4File *mp4;
    AVFormatContext *muxer;
    Lane *lanes; /* one for each of the input's streams */
    int n_lanes;
    int unstarted; /* the header waits for every encoder, and the packets for the header */
    GQueue held;
    int64_t held_bytes;
    GArray *offsets; /* microseconds to add after each time that the input's clock went back */
    bool steady;     /* the container knows one frame rate and no times */
} Remux;

static const enum AVPacketSideDataType kept_side_data[] = {
    AV_PKT_DATA_DISPLAYMATRIX,       AV_PKT_DATA_STEREO3D,
    AV_PKT_DATA_SPHERICAL,           AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
    AV_PKT_DATA_CONTENT_LIGHT_LEVEL, AV_PKT_DATA_ICC_PROFILE,
    AV_PKT_DATA_DOVI_CONF,           AV_PKT_DATA_AUDIO_SERVICE_TYPE,
};

static AVFormatContext *new_muxer(const AVOutputFormat *container)
{
    AVFormatContext *muxer = NULL;
    libav_must(avformat_alloc_output_context2(&muxer, container, NULL, ""));
    muxer->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL; /* 10-bit Y4M, Dolby Vision */
    return muxer;
}

static void copy_side_data(AVStream *to, const AVStream *from)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kept_side_data); i++) {
        size_t size;
        const uint8_t *data = libav_side_data(from, kept_side_data[i], &size);
        if (data && (kept_side_data[i] != AV_PKT_DATA_DOVI_CONF ||
                     to->codecpar->codec_id == from->codecpar->codec_id))
            libav_set_side_data(to, kept_side_data[i], data, size);
    }
}

static AVStream *add_stream(AVFormatContext *muxer, const AVStream *source)
{
    AVStream *stream = libav_need(avformat_new_stream(muxer, NULL));
    libav_must(avcodec_parameters_copy(stream->codecpar, source->codecpar));
    if (av_codec_get_id(muxer->oformat->codec_tag, source->codecpar->codec_tag) !=
        source->codecpar->codec_id)
        stream->codecpar->codec_tag = 0;
    stream->time_base = source->time_base;
    stream->disposition = source->disposition;
    stream->sample_aspect_ratio = source->sample_aspect_ratio;
    av_dict_copy(&stream->metadata, source->metadata, 0);
    copy_side_data(stream, source);
    return stream;
}

/* Only trying tells: avformat_query_codec is often wrong or silent. */
static bool can_hold(const AVOutputFormat *container, const AVStream *source)
{
    const AVCodecParameters *codec = source->codecpar;
    const bool attachment = codec->codec_type == AVMEDIA_TYPE_ATTACHMENT;
    if (attachment || codec->codec_id == AV_CODEC_ID_NONE)
        return attachment && !strcmp(container->name, "matroska");
    if (container->audio_codec == AV_CODEC_ID_NONE ||
        (codec->codec_type == AVMEDIA_TYPE_VIDEO && codec->width <= 0))
        return false;
    AVFormatContext *trial = new_muxer(container);
    add_stream(trial, source);
    libav_must(avio_open_dyn_buf(&trial->pb));
    const bool held = avformat_write_header(trial, NULL) >= 0;
    uint8_t *bytes;
    avio_close_dyn_buf(trial->pb, &bytes);
    av_free(bytes);
    avformat_free_context(trial);
    libav_take_complaint();
    return held;
}

/* Older FFmpeg puts no PCM in MP4, and that is the sound of most dashcams that write AVI. */
static const AVOutputFormat *make_room_for_sound(const Input *input,
                                                 const AVOutputFormat *container)
{
    const AVOutputFormat *mov = av_guess_format("mov", NULL, NULL);
    for (unsigned i = 0; container_is_mp4(container) && i < input->demuxer->nb_streams; i++) {
        const AVStream *stream = input->demuxer->streams[i];
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO && !can_hold(container, stream) &&
            can_hold(mov, stream)) {
            report_warn(input->job->report,
                        "written as QuickTime, since MP4 cannot hold its %s sound",
                        avcodec_get_name(stream->codecpar->codec_id));
            return mov;
        }
    }
    return container;
}

static void copy_chapters(AVFormatContext *muxer, const AVFormatContext *demuxer)
{
    for (unsigned i = 0; i < demuxer->nb_chapters; i++) {
        AVChapter *chapter = libav_need(av_memdup(demuxer->chapters[i], sizeof *chapter));
        chapter->metadata = NULL;
        av_dict_copy(&chapter->metadata, demuxer->chapters[i]->metadata, 0);
        libav_must(av_dynarray_add_nofree(&muxer->chapters, (int *)&muxer->nb_chapters, chapter));
    }
}

static void copy_tags(AVFormatContext *muxer, const AVFormatContext *demuxer, const char *tag)
{
    av_dict_copy(&muxer->metadata, demuxer->metadata, 0);
    av_dict_set(&muxer->metadata, "major_brand", NULL, 0);
    av_dict_set(&muxer->metadata, "minor_version", NULL, 0);
    av_dict_set(&muxer->metadata, "compatible_brands", NULL, 0);
    const char *key = strcmp(muxer->oformat->name, "mpegts") != 0 ? "comment" : "service_provider";
    if (av_dict_get(muxer->metadata, key, NULL, 0))
        av_dict_set(&muxer->metadata, key, "; ", AV_DICT_APPEND);
    av_dict_set(&muxer->metadata, key, tag, AV_DICT_APPEND);
}

static bool write_header(Remux *remux, GError **error)
{
    AVDictionary *settings = NULL;
    av_dict_parse_string(&settings,
                         "mpegts_copyts=1:max_delay=500000:movie_timescale=90000:"
                         "movflags=+use_metadata_tags",
                         "=", ":", 0);
    if (av_match_ext(remux->report->output, "mts,m2ts"))
        av_dict_set(&settings, "mpegts_m2ts_mode", "1", 0);
    const int code = avformat_write_header(remux->muxer, &settings);
    av_dict_free(&settings);
    return libav_check(code, CANNOT_WRITE, error);
}

/* Recordings that were joined end to end start their clock again. No muxer takes that, so every
 * stream is moved on by the same amount. */
static void correct_clock(Remux *remux, Lane *lane, AVPacket *packet)
{
    const double step = ((double)packet->dts - lane->input_dts) * av_q2d(lane->time_base);
    if (lane->packets && step < -0.25 && ++lane->jumps == remux->offsets->len) {
        const int64_t offset = av_rescale_q(av_sat_sub64(lane->input_end, packet->dts),
                                            lane->time_base, AV_TIME_BASE_Q);
        g_array_append_val(remux->offsets, offset);
        report_warn(remux->report, "the input's clock goes back; later times are moved on");
    }
    lane->input_dts = packet->dts;
    const int64_t offset = av_rescale_q(g_array_index(remux->offsets, int64_t, lane->jumps),
                                        AV_TIME_BASE_Q, lane->time_base);
    packet->pts = av_sat_add64(packet->pts, offset);
    packet->dts = av_sat_add64(packet->dts, offset);
    lane->input_end = MAX(lane->input_end, av_sat_add64(packet->pts, packet->duration));
}

static bool mux(Remux *remux, AVPacket *packet, GError **error)
{
    Lane *lane = &remux->lanes[packet->stream_index];
    if (packet->dts == AV_NOPTS_VALUE)
        packet->dts = packet->pts != AV_NOPTS_VALUE ? packet->pts : lane->input_end;
    if (packet->pts == AV_NOPTS_VALUE)
        packet->pts = packet->dts;
    correct_clock(remux, lane, packet);

    if (!lane->packets)
        lane->first_pts = packet->pts;
    const double frames = ((double)packet->pts - lane->first_pts) * av_q2d(lane->time_base) *
                          av_q2d(lane->output->avg_frame_rate);
    if (remux->steady && lane->encoded && fabs(frames - lane->packets) > 0.5)
        report_lost(remux->report, "the variable frame rate");

    av_packet_rescale_ts(packet, lane->time_base, lane->output->time_base);
    const bool strict = lane->encoded || !(remux->muxer->oformat->flags & AVFMT_TS_NONSTRICT);
    if (lane->packets++)
        packet->dts = MAX(packet->dts, av_sat_add64(lane->output_dts, strict));
    packet->pts = MAX(packet->pts, packet->dts);
    lane->output_dts = packet->dts;
    packet->stream_index = lane->output->index;
    packet->pos = -1;
    return libav_check(av_interleaved_write_frame(remux->muxer, packet), CANNOT_WRITE, error);
}

static bool start_track(Writer *writer, int stream, const AVCodecContext *encoder, GError **error)
{
    Remux *remux = (Remux *)writer;
    Lane *lane = &remux->lanes[stream];
    if (lane->started)
        return !(avcodec_descriptor_get(encoder->codec_id)->props & AV_CODEC_PROP_LOSSLESS &&
                 encoder->codec_id != AV_CODEC_ID_H264 && encoder->codec_id != AV_CODEC_ID_VP9) ||
               fail(error, "the picture's size or format changes, which %s cannot follow",
                    writer->container->long_name);
    lane->started = true;

    AVStream *output = lane->output;
    const AVStream *source = remux->input->demuxer->streams[stream];
    libav_must(avcodec_parameters_from_context(output->codecpar, encoder));
    copy_side_data(output, source);
    output->sample_aspect_ratio = encoder->sample_aspect_ratio;
    output->avg_frame_rate = encoder->framerate;
    av_dict_set(&output->metadata, "encoder", NULL, 0);
    if (encoder->codec_id == AV_CODEC_ID_HEVC && container_is_mp4(writer->container))
        output->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1'); /* Apple plays no other */
    if (remux->steady &&
        !(input_is(remux->input, "avi") && !strcmp(writer->container->name, "avi")))
        output->time_base = encoder->time_base;

    if (--remux->unstarted)
        return true;
    bool ok = write_header(remux, error);
    while (ok && remux->held.length) {
        g_autoptr(AVPacket) packet = g_queue_pop_head(&remux->held);
        ok = mux(remux, packet, error);
    }
    return ok;
}

static bool write_packet(Writer *writer, AVPacket *packet, GError **error)
{
    Remux *remux = (Remux *)writer;
    if (packet->stream_index >= remux->n_lanes)
        report_lost(remux->report, "stream %d, which begins late", packet->stream_index);
    if (packet->stream_index >= remux->n_lanes || !remux->lanes[packet->stream_index].output) {
        av_packet_unref(packet);
        return true;
    }
    if (!remux->unstarted)
        return mux(remux, packet, error);
    remux->held_bytes += packet->size + sizeof *packet;
    g_queue_push_tail(&remux->held, libav_need(av_packet_alloc()));
    av_packet_move_ref(remux->held.tail->data, packet);
    return remux->held_bytes < MAX_HELD_BYTES ||
           fail(error, "a video stream has no picture in the first %d MB", MAX_HELD_BYTES >> 20);
}

static bool finish(Writer *writer, GError **error)
{
    Remux *remux = (Remux *)writer;
    const Job *job = remux->input->job;
    if (!libav_check(av_write_trailer(remux->muxer), CANNOT_WRITE, error))
        return false;
    if (remux->mp4 &&
        !mp4_file_carry_extras(remux->mp4, container_is_mp4(writer->container) ? job->output : NULL,
                               remux->report, error))
        return false;
    if (input_is(remux->input, "mpegts") && job->input_size >= 0)
        ts_name_hidden_streams(remux->input);
    if (input_is(remux->input, "avi"))
        avi_name_unread_chunks(job);
    if (fflush(job->output) != 0)
        return fail_errno(error, CANNOT_WRITE);
    audit_output(remux->input, remux->muxer);
    return true;
}

static void free_remux(Writer *writer)
{
    Remux *remux = (Remux *)writer;
    AVIOContext *io = remux->muxer->pb;
    avformat_free_context(remux->muxer);
    libav_free_io(io);
    g_queue_clear_full(&remux->held, (GDestroyNotify)libav_free_packet);
    g_array_unref(remux->offsets);
    g_clear_pointer(&remux->mp4, mp4_file_free);
    g_free(remux->lanes);
    g_free(remux);
}

Writer *remux_new(const Input *input, const AVOutputFormat *container, Mp4File *file)
{
    const AVFormatContext *demuxer = input->demuxer;
    container = make_room_for_sound(input, container);
    Remux *remux = g_new0(Remux, 1);
    remux->input = input;
    remux->report = input->job->report;
    remux->mp4 = file;
    remux->steady = av_match_name(container->name, "avi,yuv4mpegpipe,h264,hevc,mjpeg");
    remux->writer = (Writer){.container = container,
                             .takes_copies = true,
                             .takes_one_track = container->audio_codec == AV_CODEC_ID_NONE ||
                                                !strcmp(container->name, "flv"),
                             .allows_reordering = !remux->steady,
                             .wants_global_header = container->flags & AVFMT_GLOBALHEADER,
                             .start_track = start_track,
                             .write = write_packet,
                             .finish = finish,
                             .free = free_remux};
    remux->offsets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int64_t)), 1);
    remux->muxer = new_muxer(container);
    remux->muxer->pb = libav_wrap_file(input->job->output, true);
    copy_tags(remux->muxer, demuxer, input->job->options->tag);
    copy_chapters(remux->muxer, demuxer);

    remux->n_lanes = demuxer->nb_streams;
    remux->lanes = g_new0(Lane, remux->n_lanes);
    for (int i = 0; i < remux->n_lanes; i++) {
        const AVStream *source = demuxer->streams[i];
        Lane *lane = &remux->lanes[i];
        lane->time_base = source->time_base;
        lane->encoded =
            input_is_footage(source) && !(remux->writer.takes_one_track && remux->unstarted);
        remux->unstarted += lane->encoded;
        if (lane->encoded || (!input_is_footage(source) && can_hold(container, source)))
            lane->output = add_stream(remux->muxer, source);
    }
    return &remux->writer;
}
