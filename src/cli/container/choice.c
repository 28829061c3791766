/* Which container a job writes, and by which writer. */
#include "container/ts.h"
#include "container/writer.h"

#include <libavutil/avstring.h>

/* Each is one plain file, and both a muxer's and a demuxer's name. */
static const struct {
    const char *extensions, *name;
} containers[] = {
    {"mp4,m4v,3gp,lrv", "mp4"},
    {"mov,qt", "mov"},
    {"ts,mts,m2ts,m2t", "mpegts"},
    {"mkv", "matroska"},
    {"webm", "webm"},
    {"avi", "avi"},
    {"flv", "flv"},
    {"nut", "nut"},
    {"asf,wmv", "asf"},
    {"mpg,mpeg", "mpeg"},
    {"y4m", "yuv4mpegpipe"},
    {"h264,264,avc", "h264"},
    {"h265,265,hevc", "hevc"},
    {"mjpeg,mjpg", "mjpeg"},
};

bool container_is_mp4(const AVOutputFormat *container)
{
    return av_match_name(container->name, "mp4,mov");
}

bool container_holds_video(const AVOutputFormat *container, enum AVCodecID codec)
{
    if (!strcmp(container->name, "mpegts"))
        return ts_stream_type(codec) != 0;
    if (!strcmp(container->name, "mpeg"))
        return codec == AV_CODEC_ID_MPEG2VIDEO || codec == AV_CODEC_ID_H264;
    if (!strcmp(container->name, "mov") &&
        (codec == AV_CODEC_ID_VP8 || codec == AV_CODEC_ID_VP9 || codec == AV_CODEC_ID_AV1))
        return false; /* in its table of tags, but refused by the muxer */
    if (container->flags & AVFMT_NOTIMESTAMPS)
        return codec == container->video_codec;
    return avformat_query_codec(container, codec, FF_COMPLIANCE_NORMAL) == 1 ||
           (!strcmp(container->name, "matroska") &&
            av_codec_get_tag((const struct AVCodecTag *[]){avformat_get_riff_video_tags(), NULL},
                             codec));
}

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

/* An output named like its input is in the input's container, whatever the extension claims. */
static const AVOutputFormat *choose_container(const Input *input, GError **error)
{
    const Report *report = input->job->report;
    const char *extension = strcmp(report->output, "-") != 0 ? extension_of(report->output) : "y4m";
    const bool alike = !g_ascii_strcasecmp(extension, extension_of(report->input));
    const char *named = NULL, *own = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(containers); i++) {
        if (*extension && av_match_name(extension, containers[i].extensions))
            named = containers[i].name;
        if (!own && input_is(input, containers[i].name))
            own = containers[i].name;
    }
    const char *name = alike && own && !(named && input_is(input, named)) ? own : named;
    const AVOutputFormat *container = name ? av_guess_format(name, NULL, NULL) : NULL;
    if (!container)
        fail(error, "cannot write video as %s; end the name in .mp4, .mov, .mkv, .ts, .avi or .y4m",
             report->output);
    return container;
}

static bool check_footage(const AVFormatContext *demuxer, GError **error)
{
    const AVCodecParameters *video = NULL;
    for (unsigned i = 0; i < demuxer->nb_streams; i++) {
        const AVStream *stream = demuxer->streams[i];
        if (input_is_footage(stream))
            return true;
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
            video = stream->codecpar;
    }
    return video ? fail(error, "its video (%s) does not decode", avcodec_get_name(video->codec_id))
                 : fail(error, "the file holds no video");
}

Writer *writer_open(Input *input, GError **error)
{
    const Job *job = input->job;
    g_autoptr(Mp4File) file = NULL;
    if (input_is(input, "mp4") && job->input_size >= 0 &&
        !(file = mp4_file_read(fileno(job->input), job->input_size, error)))
        return NULL;
    g_autoptr(GError) unknown = NULL;
    const AVOutputFormat *container = choose_container(input, &unknown);
    const bool splice = container && container_is_mp4(container) && file && file->plain;
    if (file && !file->moov.data) {
        if (!input_salvage(input, file, error))
            return NULL;
        g_clear_pointer(&file, mp4_file_free);
    }
    if (!input_open(input, splice, error) || !check_footage(input->demuxer, error))
        return NULL;
    if (!container) {
        g_propagate_error(error, g_steal_pointer(&unknown));
        return NULL;
    }
    job->report->cut_off = input->salvage || (file && file->cut_off);

    Writer *writer = NULL;
    if (splice)
        return mp4_writer_new(input, container, g_steal_pointer(&file), error);
    if (input_is(input, "mpegts") && !strcmp(container->name, "mpegts") && job->input_size >= 0)
        writer = ts_writer_new(input);
    return writer ? writer : remux_new(input, container, g_steal_pointer(&file));
}
