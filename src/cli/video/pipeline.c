/* A video job is three threads joined by short queues: read and decode, filter, encode and write.
 * A step that fails closes its queues, which stops the others. */
#include "video/pipeline.h"

#include "picture/filter.h"
#include "progress.h"
#include "video/decoder.h"
#include "video/encoder.h"

#include <libavutil/threadmessage.h>
#include <pthread.h>

#define QUEUE_LENGTH 4

typedef struct {
    double time_unit; /* seconds */
    Decoder *decoder;
    Filter *filter;
    GQueue filtering; /* the Origins of the frames inside the filter */
    Encoder *encoder;
    TrackReport *report;
} Track;

/* A frame of a track, or a packet to be copied. */
typedef struct {
    Track *track;
    AVFrame *frame;
    Origin origin;
    AVPacket *packet;
} Item;

typedef struct {
    const Job *job;
    Input input;
    Writer *writer;
    Track *tracks; /* one for each stream; those without a decoder are copied */
    int n_tracks;
    AVThreadMessageQueue *decoded, *filtered;
    GError *read_error, *filter_error, *write_error;
} Pipeline;

static void clear_item(void *data)
{
    Item *item = data;
    av_frame_free(&item->frame);
    av_packet_free(&item->packet);
    sei_clear(&item->origin.sei);
}

static void free_origin(void *origin)
{
    sei_clear(&((Origin *)origin)->sei);
    g_free(origin);
}

static bool send_item(AVThreadMessageQueue *queue, Item *item)
{
    const bool sent = av_thread_message_queue_send(queue, item, 0) >= 0;
    if (!sent)
        clear_item(item);
    return sent;
}

static void end_queue(AVThreadMessageQueue *queue, bool whole)
{
    av_thread_message_queue_set_err_recv(queue, whole ? AVERROR_EOF : AVERROR_EXIT);
}

static bool decode(Pipeline *pipeline, Track *track, AVPacket *packet)
{
    decoder_send(track->decoder, packet);
    Item item = {.track = track};
    while ((item.frame = decoder_receive(track->decoder, &item.origin)))
        if (!send_item(pipeline->decoded, &item))
            return false;
    return true;
}

static void read_step(Pipeline *pipeline)
{
    g_autoptr(AVPacket) packet = libav_need(av_packet_alloc());
    bool ok = true;
    while (ok && input_read(&pipeline->input, packet, &pipeline->read_error)) {
        const int index = packet->stream_index;
        if (index < pipeline->n_tracks && pipeline->tracks[index].decoder)
            ok = decode(pipeline, &pipeline->tracks[index], packet);
        else if (pipeline->writer->takes_copies)
            ok = send_item(pipeline->decoded,
                           &(Item){.packet = libav_need(av_packet_clone(packet))});
        av_packet_unref(packet);
    }
    ok = ok && !pipeline->read_error;
    for (int i = 0; ok && i < pipeline->n_tracks; i++)
        ok = !pipeline->tracks[i].decoder || decode(pipeline, &pipeline->tracks[i], NULL);
    end_queue(pipeline->decoded, ok);
}

static bool pull_frames(Pipeline *pipeline, Track *track, bool drain)
{
    if (!track->filter)
        return true;
    if (drain)
        filter_drain(track->filter);
    DerainReport rain;
    for (AVFrame *frame; (frame = filter_pull(track->filter, &rain));) {
        g_autofree Origin *origin = g_queue_pop_head(&track->filtering);
        report_frame(track->report, origin->duration * track->time_unit, rain.rain_level,
                     rain.raining);
        if (!send_item(pipeline->filtered, &(Item){track, frame, *origin, NULL}))
            return false;
    }
    return true;
}

static bool filter_frame(Pipeline *pipeline, Item *item, GError **error)
{
    Track *track = item->track;
    if (!track->filter || !filter_accepts(track->filter, item->frame)) {
        if (!pull_frames(pipeline, track, true))
            return false;
        g_clear_pointer(&track->filter, filter_free);
        if (!(track->filter = filter_new(item->frame, &pipeline->job->options->settings, error)))
            return false;
    }
    g_queue_push_tail(&track->filtering, g_memdup2(&item->origin, sizeof item->origin));
    item->origin.sei = (Sei){0};
    return filter_push(track->filter, item->frame, error) && pull_frames(pipeline, track, false);
}

static void *filter_step(void *data)
{
    Pipeline *pipeline = data;
    bool ok = true;
    int code = 0;
    for (Item item;
         ok && (code = av_thread_message_queue_recv(pipeline->decoded, &item, 0)) >= 0;) {
        if (item.packet) {
            ok = send_item(pipeline->filtered, &item);
        } else {
            ok = filter_frame(pipeline, &item, &pipeline->filter_error);
            clear_item(&item);
        }
    }
    ok = ok && code == AVERROR_EOF;
    for (int i = 0; ok && i < pipeline->n_tracks; i++)
        ok = pull_frames(pipeline, &pipeline->tracks[i], true);
    av_thread_message_queue_set_err_send(pipeline->decoded, AVERROR_EXIT);
    end_queue(pipeline->filtered, ok);
    return NULL;
}

static void *write_step(void *data)
{
    Pipeline *pipeline = data;
    GError **error = &pipeline->write_error;
    bool ok = true;
    int code = 0;
    int64_t frames = 0;
    for (Item item;
         ok && (code = av_thread_message_queue_recv(pipeline->filtered, &item, 0)) >= 0;) {
        if (item.packet) {
            ok = pipeline->writer->write(pipeline->writer, item.packet, error);
        } else {
            progress_update(++frames, (item.origin.position + 1.0) / pipeline->job->input_size);
            ok = encoder_write(item.track->encoder, item.frame, &item.origin, error);
        }
        clear_item(&item);
    }
    av_thread_message_queue_set_err_send(pipeline->filtered, AVERROR_EXIT);
    ok = ok && code == AVERROR_EOF;
    for (int i = 0; ok && i < pipeline->n_tracks; i++)
        ok = !pipeline->tracks[i].encoder || encoder_finish(pipeline->tracks[i].encoder, error);
    return NULL;
}

static bool add_track(Pipeline *pipeline, AVStream *stream, GError **error)
{
    const Job *job = pipeline->job;
    const AVCodecParameters *source = stream->codecpar;
    /* Y4M is how pipes carry video, not a choice of codec. */
    const bool piped = input_is(&pipeline->input, "yuv4mpegpipe");
    const Codec *codec = codec_choose(piped ? AV_CODEC_ID_NONE : source->codec_id,
                                      pipeline->writer->container, job->options, error);
    Track *track = &pipeline->tracks[stream->index];
    if (!codec || !(track->decoder = decoder_new(&pipeline->input, stream, error)))
        return false;
    if (!piped && !job->options->codec && strcmp(codec->name, "Y4M") != 0 &&
        strcmp(codec->name, avcodec_get_name(source->codec_id)) != 0)
        report_warn(job->report, "the %s video becomes %s", avcodec_get_name(source->codec_id),
                    codec->name);
    track->time_unit = av_q2d(stream->time_base);
    track->encoder = encoder_new(&pipeline->input, stream, codec, pipeline->writer);
    track->report = report_add_track(job->report, stream->index, source->width, source->height);
    track->report->encoder = codec->encoder;
    return true;
}

static bool set_up(Pipeline *pipeline, GError **error)
{
    Report *report = pipeline->job->report;
    if (!input_probe(&pipeline->input, pipeline->job, error) ||
        !(pipeline->writer = writer_open(&pipeline->input, error)))
        return false;
    const AVFormatContext *demuxer = pipeline->input.demuxer;
    pipeline->n_tracks = demuxer->nb_streams;
    pipeline->tracks = g_new0(Track, pipeline->n_tracks);
    for (int i = 0; i < pipeline->n_tracks; i++) {
        AVStream *stream = demuxer->streams[i];
        const bool footage = input_is_footage(stream);
        if (footage && (!report->tracks->len || !pipeline->writer->takes_one_track)) {
            if (!add_track(pipeline, stream, error))
                return false;
        } else if (!footage && stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
                   !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC)) {
            report_warn(report, "video stream %d does not decode, and is not derained", i);
        }
    }
    libav_must(av_thread_message_queue_alloc(&pipeline->decoded, QUEUE_LENGTH, sizeof(Item)));
    libav_must(av_thread_message_queue_alloc(&pipeline->filtered, QUEUE_LENGTH, sizeof(Item)));
    av_thread_message_queue_set_free_func(pipeline->decoded, clear_item);
    av_thread_message_queue_set_free_func(pipeline->filtered, clear_item);
    return true;
}

static bool run(Pipeline *pipeline, GError **error)
{
    pthread_t filter, writer;
    libav_must(AVERROR(pthread_create(&filter, NULL, filter_step, pipeline)));
    libav_must(AVERROR(pthread_create(&writer, NULL, write_step, pipeline)));
    read_step(pipeline);
    pthread_join(filter, NULL);
    pthread_join(writer, NULL);

    GError *const errors[] = {pipeline->read_error, pipeline->filter_error, pipeline->write_error};
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++)
        if (errors[i])
            return fail(error, "%s", errors[i]->message);
    return pipeline->writer->finish(pipeline->writer, error);
}

static void report_damage(const Pipeline *pipeline)
{
    Report *report = pipeline->job->report;
    report->cut_off |= input_was_cut_off(&pipeline->input);
    for (int i = 0; i < pipeline->n_tracks; i++)
        if (pipeline->tracks[i].decoder)
            decoder_report_damage(pipeline->tracks[i].decoder, report);
    const TrackReport *first = report->tracks->pdata[0];
    if (report->cut_off)
        report_warn(report, "the recording is cut off: it ends at %.2f s, after %" PRId64 " frames",
                    first->duration, first->frames);
}

static void pipeline_clear(Pipeline *pipeline)
{
    av_thread_message_queue_free(&pipeline->decoded);
    av_thread_message_queue_free(&pipeline->filtered);
    for (int i = 0; i < pipeline->n_tracks; i++) {
        Track *track = &pipeline->tracks[i];
        g_clear_pointer(&track->decoder, decoder_free);
        g_clear_pointer(&track->filter, filter_free);
        g_clear_pointer(&track->encoder, encoder_free);
        g_queue_clear_full(&track->filtering, free_origin);
    }
    g_free(pipeline->tracks);
    if (pipeline->writer)
        pipeline->writer->free(pipeline->writer);
    input_clear(&pipeline->input);
    g_clear_error(&pipeline->read_error);
    g_clear_error(&pipeline->filter_error);
    g_clear_error(&pipeline->write_error);
}

bool video_process(const Job *job, GError **error)
{
    Pipeline pipeline = {.job = job};
    const bool ok = set_up(&pipeline, error) && run(&pipeline, error);
    if (ok)
        report_damage(&pipeline);
    pipeline_clear(&pipeline);
    return ok;
}
