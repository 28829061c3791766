#include "container/audit.h"

#include <libavutil/avstring.h>

/* Tags about the file's making, not about the recording. */
#define CONTAINER_TAGS "encoder,major_brand,minor_version,compatible_brands,duration,software"

static bool has_side_data(const AVStream *stream, enum AVPacketSideDataType type)
{
    return stream && libav_side_data(stream, type, NULL);
}

static void audit_picture(const AVStream *before, const AVStream *after, Report *report)
{
    static const struct {
        enum AVPacketSideDataType type;
        const char *name;
    } properties[] = {
        {AV_PKT_DATA_DISPLAYMATRIX, "the rotation"},
        {AV_PKT_DATA_SPHERICAL, "the spherical projection"},
        {AV_PKT_DATA_STEREO3D, "the stereo layout"},
        {AV_PKT_DATA_ICC_PROFILE, "the colour profile"},
        {AV_PKT_DATA_DOVI_CONF, "Dolby Vision"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        if (has_side_data(before, properties[i].type) && !has_side_data(after, properties[i].type))
            report_lost(report, "%s of stream %d", properties[i].name, before->index);

    const AVCodecParameters *old = before->codecpar, *new = after ? after->codecpar : NULL;
    if ((old->color_primaries != AVCOL_PRI_UNSPECIFIED &&
         (!new || new->color_primaries != old->color_primaries)) ||
        (old->color_trc != AVCOL_TRC_UNSPECIFIED && (!new || new->color_trc != old->color_trc)))
        report_lost(report, "the colour tags of stream %d", before->index);
}

/* Takes the first of `candidates` that could be the copy of `stream`. */
static const AVStream *take_match(GPtrArray *candidates, const AVStream *stream)
{
    for (guint i = 0; i < candidates->len; i++) {
        const AVStream *candidate = candidates->pdata[i];
        if (input_is_footage(stream)
                ? candidate->codecpar->codec_type == AVMEDIA_TYPE_VIDEO
                : candidate->codecpar->codec_id == stream->codecpar->codec_id &&
                      candidate->codecpar->codec_type == stream->codecpar->codec_type)
            return g_ptr_array_remove_index(candidates, i);
    }
    return NULL;
}

static void audit_streams(const AVFormatContext *before, const AVFormatContext *after,
                          bool read_back, Report *report)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (unsigned i = 0; i < after->nb_streams; i++)
        g_ptr_array_add(candidates, after->streams[i]);
    for (unsigned i = 0; i < before->nb_streams; i++) {
        const AVStream *stream = before->streams[i], *match = take_match(candidates, stream);
        const AVCodecParameters *codec = stream->codecpar;
        const char *type = av_get_media_type_string(codec->codec_type);
        if (!match)
            report_lost(report, "%s stream %u (%s)", type ? type : "data", i,
                        codec->codec_type == AVMEDIA_TYPE_DATA && codec->codec_tag > 0xffffff
                            ? av_fourcc2str(codec->codec_tag)
                            : avcodec_get_name(codec->codec_id));
        else if (input_is_footage(stream))
            audit_picture(stream, read_back ? match : NULL, report);
    }
}

static void audit_tags(const AVDictionary *before, const AVDictionary *after, Report *report)
{
    g_autoptr(GString) lost = g_string_new(NULL);
    for (const AVDictionaryEntry *tag = NULL;
         (tag = av_dict_get(before, "", tag, AV_DICT_IGNORE_SUFFIX));)
        if (!av_match_name(tag->key, CONTAINER_TAGS) && !av_dict_get(after, tag->key, NULL, 0))
            g_string_append_printf(lost, "%s%s", lost->len ? ", " : "", tag->key);
    if (lost->len)
        report_lost(report, "the tags %s", lost->str);
}

void audit_output(const Input *input, const AVFormatContext *muxer)
{
    const Job *job = input->job;
    g_autoptr(AVIOContext) io = NULL;
    AVFormatContext *written = NULL;
    if (job->output != stdout && fseeko(job->output, 0, SEEK_SET) == 0) {
        io = libav_wrap_file(job->output, false);
        written = libav_new_demuxer(io);
        if (avformat_open_input(&written, "", av_find_input_format(muxer->oformat->name), NULL) >=
            0)
            avformat_find_stream_info(written, NULL);
    }
    /* Standard output cannot be read back, but it is Y4M, which holds nothing but pictures. */
    audit_streams(input->demuxer, written ? written : muxer, written, job->report);
    audit_tags(input->demuxer->metadata, written ? written->metadata : NULL, job->report);
    if (input->demuxer->nb_chapters > (written ? written->nb_chapters : 0))
        report_lost(job->report, "the chapters");
    avformat_close_input(&written);
}
