/* Feeds an MP4 splice. libav's muxer still turns each packet into a sample and describes the codec:
 * it writes one fragment for each packet, into memory, and we take what we need from that. */
#include "container/mp4/splice.h"
#include "container/writer.h"

typedef struct {
    AVFormatContext *muxer;
    int64_t packets;
    bool was_hev1;
} Packer;

typedef struct {
    Writer writer;
    const Job *job;
    Mp4File *file;
    Mp4Splice *splice;
    Packer *packers; /* one for each track */
    int *track_of;   /* each stream */
} Mp4Writer;

static bool start_track(Writer *writer, int stream, const AVCodecContext *encoder,
                        G_GNUC_UNUSED GError **error)
{
    Mp4Writer *mp4 = (Mp4Writer *)writer;
    Packer *packer = &mp4->packers[mp4->track_of[stream]];
    g_clear_pointer(&packer->muxer, avformat_free_context);
    packer->packets = 0;
    const AVOutputFormat *mov = av_guess_format("mov", NULL, NULL);
    libav_must(avformat_alloc_output_context2(
        &packer->muxer, NULL, container_holds_video(mov, encoder->codec_id) ? "mov" : "mp4", ""));
    AVStream *output = libav_need(avformat_new_stream(packer->muxer, NULL));
    libav_must(avcodec_parameters_from_context(output->codecpar, encoder));
    output->time_base = encoder->time_base;
    output->avg_frame_rate = encoder->framerate;
    if (encoder->codec_id == AV_CODEC_ID_HEVC && !packer->was_hev1)
        output->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1'); /* Apple plays no other */
    av_opt_set(packer->muxer->priv_data, "movflags", "frag_custom+delay_moov+skip_trailer", 0);
    return true;
}

static int pack(Packer *packer, AVPacket *packet, uint8_t **bytes)
{
    AVFormatContext *muxer = packer->muxer;
    libav_must(avio_open_dyn_buf(&muxer->pb));
    int code = packer->packets ? 0 : avformat_write_header(muxer, NULL);
    packet->stream_index = 0;
    packet->pts = packet->dts = packer->packets++;
    packet->duration = 1;
    if (code >= 0)
        code = av_write_frame(muxer, packet);
    for (int i = 0; i < 2 && code >= 0; i++) /* the first flush of all gives the index alone */
        code = av_write_frame(muxer, NULL);
    const int size = avio_close_dyn_buf(g_steal_pointer(&muxer->pb), bytes);
    return code < 0 ? code : size;
}

static bool write_packet(Writer *writer, AVPacket *packet, GError **error)
{
    Mp4Writer *mp4 = (Mp4Writer *)writer;
    const int track = mp4->track_of[packet->stream_index];
    const int64_t position = packet->pos;
    Sample sample = {packet->pts, packet->duration, 0, packet->flags & AV_PKT_FLAG_KEY};
    uint8_t *bytes;
    const int size = pack(&mp4->packers[track], packet, &bytes);
    av_packet_unref(packet);

    const Span fragment = {bytes, MAX(size, 0)};
    const Span descriptions = box_find(fragment, "moov/trak/mdia/minf/stbl/stsd");
    if (descriptions.data)
        mp4_splice_describe(mp4->splice, track, span_from(descriptions, 8));
    const Span data = box_find(fragment, "mdat");
    sample.size = data.size;
    const bool ok = libav_check(data.data  ? 0
                                : size < 0 ? size
                                           : AVERROR(EINVAL),
                                CANNOT_WRITE, error) &&
                    mp4_splice_add(mp4->splice, track, &sample, data.data, position, error);
    av_free(bytes);
    return ok;
}

static bool finish(Writer *writer, GError **error)
{
    Mp4Writer *mp4 = (Mp4Writer *)writer;
    return mp4_splice_finish(mp4->splice, mp4->job->options->tag, mp4->job->report, error);
}

static void free_writer(Writer *writer)
{
    Mp4Writer *mp4 = (Mp4Writer *)writer;
    for (guint i = 0; i < mp4->file->tracks->len; i++)
        avformat_free_context(mp4->packers[i].muxer);
    g_free(mp4->packers);
    g_free(mp4->track_of);
    g_clear_pointer(&mp4->splice, mp4_splice_free);
    mp4_file_free(mp4->file);
    g_free(mp4);
}

Writer *mp4_writer_new(const Input *input, const AVOutputFormat *container, Mp4File *file,
                       GError **error)
{
    Mp4Writer *mp4 = g_new0(Mp4Writer, 1);
    mp4->job = input->job;
    mp4->file = file;
    mp4->packers = g_new0(Packer, file->tracks->len);
    mp4->writer = (Writer){.container = container,
                           .allows_reordering = true,
                           .wants_global_header = true,
                           .takes_new_headers = true,
                           .start_track = start_track,
                           .write = write_packet,
                           .finish = finish,
                           .free = free_writer};

    g_autofree bool *replaced = g_new0(bool, file->tracks->len);
    mp4->track_of = g_new0(int, input->demuxer->nb_streams);
    for (unsigned i = 0; i < input->demuxer->nb_streams; i++) {
        AVStream *stream = input->demuxer->streams[i];
        if (!input_is_footage(stream)) {
            stream->discard = AVDISCARD_ALL;
            continue;
        }
        guint track = 0;
        while (track < file->tracks->len &&
               (replaced[track] ||
                g_array_index(file->tracks, Mp4Track, track).id != (uint32_t)stream->id))
            track++;
        if (track == file->tracks->len) {
            fail(error, "its index (moov) is damaged: stream %u has no track", i);
            free_writer(&mp4->writer);
            return NULL;
        }
        mp4->track_of[i] = track;
        replaced[track] = true;
        mp4->packers[track].was_hev1 = stream->codecpar->codec_tag == MKTAG('h', 'e', 'v', '1');
    }
    if (!(mp4->splice = mp4_splice_new(file, replaced, mp4->job->output, error))) {
        free_writer(&mp4->writer);
        return NULL;
    }
    return &mp4->writer;
}
