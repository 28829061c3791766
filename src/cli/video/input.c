#include "video/input.h"

#include "picture/filter.h"

#include <libavutil/avstring.h>

bool input_is(const Input *input, const char *format)
{
    return av_match_name(format, input->format->name);
}

bool input_probe(Input *input, const Job *job, GError **error)
{
    input->job = job;
    input->io = libav_wrap_file(job->input, false);
    const int score = av_probe_input_buffer2(input->io, &input->format, "", NULL, 0, 0);
    if (input->io->error)
        return libav_check(input->io->error, "cannot read", error);
    if (score <= AVPROBE_SCORE_RETRY)
        return fail(error, "not a video or photo in any known format");
    if (av_match_name(input->format->name, "concat,dash,hls,imf,sdp"))
        return fail(error, "this is a playlist, and derain opens only the files that you name");
    return true;
}

static int read_salvage(void *salvage, uint8_t *data, int size)
{
    const int count = salvage_read(salvage, data, size);
    return count > 0 ? count : count < 0 ? AVERROR(errno) : AVERROR_EOF;
}

bool input_salvage(Input *input, const Mp4File *file, GError **error)
{
    input->salvage = salvage_new(file, input->job->options->like, &input->facts, error);
    if (!input->salvage)
        return false;
    libav_free_io(input->io);
    input->io = libav_wrap_reader(input->salvage, read_salvage);
    input->format = av_find_input_format(input->facts.hevc ? "hevc" : "h264");
    return true;
}

/* A raw stream knows no rotation, and often no frame rate. */
static void describe_salvage(const Input *input)
{
    const SalvageFacts *facts = &input->facts;
    AVStream *stream = input->demuxer->streams[0];
    if (facts->frames && facts->duration)
        stream->avg_frame_rate = stream->r_frame_rate =
            av_d2q((double)facts->frames * facts->timescale / facts->duration, UINT16_MAX);
    if (facts->matrix[8] && (facts->matrix[0] != 1 << 16 || facts->matrix[4] != 1 << 16))
        libav_set_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, (const uint8_t *)facts->matrix,
                            sizeof facts->matrix);
    report_warn(input->job->report,
                "the camera wrote no index, so the pictures were searched for, and are taken to be "
                "%.4g a second; not kept: any sound and telemetry",
                av_q2d(input_frame_rate(input, stream)));
}

bool input_is_footage(const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    return codec->codec_type == AVMEDIA_TYPE_VIDEO && codec->width > 0 &&
           !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) &&
           avcodec_find_decoder(codec->codec_id);
}

static bool check_sizes(const AVFormatContext *demuxer, GError **error)
{
    for (unsigned i = 0; i < demuxer->nb_streams; i++) {
        const AVStream *stream = demuxer->streams[i];
        if (input_is_footage(stream) &&
            !filter_check_size(stream->codecpar->width, stream->codecpar->height, error))
            return false;
    }
    return true;
}

bool input_open(Input *input, bool whole_media, GError **error)
{
    if (input->job->input_size < 0 && input_is(input, "mp4"))
        return fail(error, "MP4 and MOV cannot be read from a pipe; name the file");

    AVDictionary *settings = NULL;
    av_dict_set_int(&settings, "ignore_editlist", whole_media, 0);
    input->demuxer = libav_new_demuxer(input->io);
    int code = avformat_open_input(&input->demuxer, "", input->format, &settings);
    av_dict_free(&settings);
    g_autofree char *action = g_strdup_printf("cannot read it as %s", input->format->long_name);
    if (!libav_check(code, action, error) || !check_sizes(input->demuxer, error))
        return false;

    code = avformat_find_stream_info(input->demuxer, NULL);
    const char *complaint = libav_take_complaint();
    input->damaged = complaint && strstr(complaint, "ended prematurely");
    if (input->salvage)
        describe_salvage(input);
    return libav_check(code, action, error) && check_sizes(input->demuxer, error);
}

AVRational input_frame_rate(const Input *input, AVStream *stream)
{
    AVRational rate = av_guess_frame_rate(input->demuxer, stream, NULL);
    /* For variable rates the guess is a common multiple, which would mislead the encoder. */
    if (stream->avg_frame_rate.num > 0 &&
        (input->facts.frames || av_q2d(rate) > 1.5 * av_q2d(stream->avg_frame_rate)))
        rate = stream->avg_frame_rate;
    if (input->format->flags & AVFMT_NOTIMESTAMPS && !input->facts.frames)
        rate = libav_coded_frame_rate(stream);
    if (rate.num <= 0 || rate.den <= 0)
        return (AVRational){25, 1};
    av_reduce(&rate.num, &rate.den, rate.num, rate.den, UINT16_MAX);
    return rate.num ? rate : (AVRational){1, UINT16_MAX};
}

bool input_read(Input *input, AVPacket *packet, GError **error)
{
    int code;
    do {
        libav_take_complaint();
        code = av_read_frame(input->demuxer, packet);
    } while (code == AVERROR(EAGAIN));

    if (code < 0) {
        if (input->io->error < 0 && input->io->error != AVERROR_EOF)
            return libav_check(input->io->error, "cannot read", error);
        input->damaged |= code != AVERROR_EOF || libav_take_complaint();
        return false;
    }
    input->damaged |= packet->flags & AV_PKT_FLAG_CORRUPT && avio_feof(input->io);
    if (packet->pos >= 0) {
        input->position = packet->pos;
        input->end_byte = MAX(input->end_byte, packet->pos + packet->size);
    }
    packet->pos = input->position;
    if (input->format->flags & AVFMT_NOTIMESTAMPS) { /* libav's guesses vary within a file */
        packet->pts = packet->dts = AV_NOPTS_VALUE;
        packet->duration = 0;
    }
    const int64_t time = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    const double unit = av_q2d(input->demuxer->streams[packet->stream_index]->time_base);
    input->end_time = MAX(input->end_time, ((double)time + packet->duration) * unit);
    return true;
}

bool input_was_cut_off(const Input *input)
{
    if (input_is(input, "yuv4mpegpipe"))
        return input->damaged || avio_tell(input->io) > input->end_byte;
    if (input_is(input, "avi")) {
        const AVStream *first = input->demuxer->streams[0];
        if ((first->nb_frames - 1.5) * av_q2d(first->time_base) > input->end_time)
            return true;
    }
    return input->damaged;
}

void input_clear(Input *input)
{
    avformat_close_input(&input->demuxer);
    g_clear_pointer(&input->io, libav_free_io);
    g_clear_pointer(&input->salvage, salvage_free);
}
