#include "libav.h"

#include <sys/stat.h>

#define IO_BUFFER_SIZE 65536
#define HAVE_CODED_SIDE_DATA (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100))

static _Thread_local char complaint[160];
static _Thread_local bool complained;

static void on_log(G_GNUC_UNUSED void *context, int level, const char *format, va_list arguments)
{
    if ((level & 0xff) > AV_LOG_ERROR)
        return;
    g_vsnprintf(complaint, sizeof complaint, format, arguments);
    complained = *g_strstrip(complaint);
}

void libav_init(void)
{
    av_log_set_callback(on_log);
    g_setenv("SVT_LOG", "0", FALSE); /* SVT-AV1 has no other switch */
}

const char *libav_take_complaint(void)
{
    const char *text = complained ? complaint : NULL;
    complained = false;
    return text;
}

bool libav_check(int code, const char *action, GError **error)
{
    const char *detail = libav_take_complaint();
    if (code >= 0)
        return true;
    const bool vague = code == AVERROR(EINVAL) || code == AVERROR(EPERM) || code < -4096;
    return fail(error, "%s: %s", action, vague && detail ? detail : av_err2str(code));
}

void *libav_need(void *allocation)
{
    libav_must(allocation ? 0 : AVERROR(ENOMEM));
    return allocation;
}

void libav_must(int code)
{
    if (code < 0) {
        fprintf(stderr, "derain: %s\n", av_err2str(code));
        abort();
    }
}

static int read_file(void *file, uint8_t *data, int size)
{
    const size_t count = fread(data, 1, size, file);
    return count ? (int)count : ferror(file) ? AVERROR(errno) : AVERROR_EOF;
}

#if LIBAVFORMAT_VERSION_MAJOR >= 61
static int write_file(void *file, const uint8_t *data, int size)
#else
static int write_file(void *file, uint8_t *data, int size)
#endif
{
    return fwrite(data, 1, size, file) == (size_t)size ? size : AVERROR(errno);
}

static int64_t seek_file(void *file, int64_t offset, int whence)
{
    struct stat status;
    if (whence == AVSEEK_SIZE)
        return fstat(fileno(file), &status) == 0 ? status.st_size : AVERROR(errno);
    return fseeko(file, offset, whence & ~AVSEEK_FORCE) == 0 ? ftello(file) : AVERROR(errno);
}

AVIOContext *libav_wrap_file(FILE *file, bool writing)
{
    const bool seekable = file != stdout && ftello(file) == 0;
    return libav_need(avio_alloc_context(libav_need(av_malloc(IO_BUFFER_SIZE)), IO_BUFFER_SIZE,
                                         writing, file, read_file, write_file,
                                         seekable ? seek_file : NULL));
}

AVIOContext *libav_wrap_reader(void *reader, int (*read)(void *reader, uint8_t *data, int size))
{
    return libav_need(avio_alloc_context(libav_need(av_malloc(IO_BUFFER_SIZE)), IO_BUFFER_SIZE, 0,
                                         reader, read, NULL, NULL));
}

void libav_free_io(AVIOContext *io)
{
    av_freep(&io->buffer);
    avio_context_free(&io);
}

AVFormatContext *libav_new_demuxer(AVIOContext *io)
{
    AVFormatContext *demuxer = libav_need(avformat_alloc_context());
    demuxer->pb = io;
    /* Nested demuxers inherit the list, and no protocol has this name. */
    demuxer->protocol_whitelist = libav_need(av_strdup("none"));
    return demuxer;
}

void libav_free_frame(AVFrame *frame)
{
    av_frame_free(&frame);
}

void libav_free_packet(AVPacket *packet)
{
    av_packet_free(&packet);
}

void libav_free_codec(AVCodecContext *codec)
{
    avcodec_free_context(&codec);
}

bool libav_is_interlaced(const AVFrame *frame)
{
#ifdef AV_FRAME_FLAG_INTERLACED
    return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
    return frame->interlaced_frame;
#endif
}

bool libav_is_top_field_first(const AVFrame *frame)
{
#ifdef AV_FRAME_FLAG_TOP_FIELD_FIRST
    return frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    return frame->top_field_first;
#endif
}

AVRational libav_coded_frame_rate(const AVStream *stream)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 11, 100)
    return stream->codecpar->framerate;
#else
    return stream->avg_frame_rate;
#endif
}

const enum AVPixelFormat *libav_pixel_formats(const AVCodec *encoder)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
    const void *formats = NULL;
    avcodec_get_supported_config(NULL, encoder, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats, NULL);
    return formats;
#else
    return encoder->pix_fmts;
#endif
}

const uint8_t *libav_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t *size)
{
#if HAVE_CODED_SIDE_DATA
    const AVPacketSideData *found = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, type);
    if (size)
        *size = found ? found->size : 0;
    return found ? found->data : NULL;
#else
    return av_stream_get_side_data(stream, type, size);
#endif
}

void libav_set_side_data(AVStream *stream, enum AVPacketSideDataType type, const uint8_t *data,
                         size_t size)
{
#if HAVE_CODED_SIDE_DATA
    AVPacketSideData *added = libav_need(av_packet_side_data_new(
        &stream->codecpar->coded_side_data, &stream->codecpar->nb_coded_side_data, type, size, 0));
    memcpy(added->data, data, size);
#else
    memcpy(libav_need(av_stream_new_side_data(stream, type, size)), data, size);
#endif
}

void libav_set_serial(G_GNUC_UNUSED AVCodecContext *decoder, AVPacket *packet, intptr_t serial)
{
    packet->opaque = (void *)serial;
#ifndef AV_CODEC_FLAG_COPY_OPAQUE
    decoder->reordered_opaque = serial;
#endif
}

intptr_t libav_get_serial(const AVFrame *frame)
{
#ifdef AV_CODEC_FLAG_COPY_OPAQUE
    return (intptr_t)frame->opaque;
#else
    return frame->reordered_opaque;
#endif
}

void libav_set_duration(AVFrame *frame, int64_t duration)
{
#if LIBAVUTIL_VERSION_MAJOR >= 58
    frame->duration = duration;
#else
    frame->pkt_duration = duration;
#endif
}

void libav_drop_side_data(AVFrame *frame)
{
    while (frame->nb_side_data)
        av_frame_remove_side_data(frame, frame->side_data[0]->type);
}
