/* A frame's way in, on upstream's thread: its pixels go to the filter, the rest to the queue. */
#include "gstderain.h"

#define INTERVAL_SMOOTHING 16   /* frames */
#define PERIOD_TOLERANCE 4      /* a mean interval off by under 1/4 keeps the declared latency */
#define OUTAGE (GST_SECOND / 2) /* a longer interval says little about those to come */

void input_reset(GstDerain *self)
{
    self->input = (Input){
        .stream = self->input.stream,
        .position = self->input.position,
        .last_running_time = GST_CLOCK_TIME_NONE,
        .mean_interval = self->input.mean_interval,
    };
    gst_segment_init(&self->input.segment, GST_FORMAT_UNDEFINED);
}

/* Whether a meta still holds for a copy of the frame, of the same size and colours. */
static bool meta_survives(const GstMeta *meta, const GstVideoInfo *info)
{
    static const char *const UNCHANGED[] = {
        GST_META_TAG_VIDEO_STR,
        GST_META_TAG_VIDEO_SIZE_STR,
        GST_META_TAG_VIDEO_ORIENTATION_STR,
        GST_META_TAG_VIDEO_COLORSPACE_STR,
        NULL,
    };
    if (meta->info->api == GST_VIDEO_CROP_META_API_TYPE) {
        const GstVideoCropMeta *crop = (const GstVideoCropMeta *)meta;
        return crop->x + crop->width <= (guint)info->width &&
               crop->y + crop->height <= (guint)info->height;
    }
    for (const char *const *tag = gst_meta_api_type_get_tags(meta->info->api); tag && *tag; tag++) {
        if (!g_strv_contains(UNCHANGED, *tag))
            return false;
    }
    return meta->info->transform_func != NULL;
}

static GstBuffer *copy_header(GstBuffer *buffer, const GstVideoInfo *info)
{
    GstBuffer *header = gst_buffer_new();
    gst_buffer_copy_into(header, buffer, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);

    GstMetaTransformCopy whole = {.region = FALSE, .size = -1};
    GQuark copy = g_quark_from_static_string("gst-copy");
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta(buffer, &state));) {
        if (meta_survives(meta, info))
            meta->info->transform_func(header, meta, buffer, copy, &whole);
    }
    return header;
}

/* The frame rate may be 0/1, or untrue: a webcam in the dark gives fewer frames than its caps say.
 * So the period follows the frames, though not every wobble of theirs. */
static void follow_period(GstDerain *self, GstClockTime interval)
{
    GstClockTime *mean = &self->input.mean_interval;
    bool first = *mean == 0;
    if (first)
        *mean = interval;
    interval = MIN(interval, MAX(2 * *mean, OUTAGE));
    *mean = (*mean * (INTERVAL_SMOOTHING - 1) + interval) / INTERVAL_SMOOTHING;

    GstClockTime period = timing_pace(self).period;
    if (first || (GstClockTime)ABS(GST_CLOCK_DIFF(period, *mean)) > period / PERIOD_TOLERANCE)
        timing_set_period(self, *mean);
}

static void set_times(GstDerain *self, Item *item)
{
    Input *input = &self->input;
    GstClockTime pts = GST_BUFFER_PTS(item->header);
    item->running_time = item->stream_time = GST_CLOCK_TIME_NONE;
    if (input->segment.format == GST_FORMAT_TIME) {
        item->running_time = gst_segment_to_running_time(&input->segment, GST_FORMAT_TIME, pts);
        item->stream_time = gst_segment_to_stream_time(&input->segment, GST_FORMAT_TIME, pts);
    }

    GstClockTime elapsed = 0;
    if (GST_CLOCK_TIME_IS_VALID(item->running_time) &&
        item->running_time > input->last_running_time)
        elapsed = item->running_time - input->last_running_time;
    input->last_running_time = item->running_time;

    GstClockTime interval = elapsed;
    if (!interval && !input->mean_interval && GST_BUFFER_DURATION_IS_VALID(item->header))
        interval = GST_BUFFER_DURATION(item->header);
    if (interval && (input->stream->info.fps_n == 0 || timing_pace(self).live))
        follow_period(self, interval);

    item->interval = input->mean_interval ? input->mean_interval : DEFAULT_PERIOD;
    input->position += elapsed ? elapsed : item->interval;
    item->position = input->position;
}

/* Sets `full` instead of waiting if the frame is to be dropped. */
static GstFlowReturn wait_for_room(GstDerain *self, bool *full)
{
    Queue *queue = &self->queue;
    GstFlowReturn flow;

    g_mutex_lock(&queue->lock);
    for (;;) {
        Pace pace = timing_pace(self);
        flow = queue->flow;
        if (flow == GST_FLOW_OK && (queue->upstream_eos || queue->downstream_eos))
            flow = GST_FLOW_EOS;
        *full = queue->n_frames >= pace.capacity;
        if (flow != GST_FLOW_OK || !*full || pace.overload == GST_DERAIN_OVERLOAD_DROP)
            break;
        g_cond_wait(&queue->changed, &queue->lock);
    }
    g_mutex_unlock(&queue->lock);
    return flow;
}

static bool copy_pixels(GstDerain *self, GstBuffer *buffer, bool unrelated)
{
    Stream *stream = self->input.stream;
    GstVideoFrame mapped;
    if (!stream_map(stream, buffer, GST_MAP_READ, &mapped)) {
        /* Webcams cut a frame short now and then, which must not end the stream. */
        GST_ELEMENT_WARNING(self, STREAM, FORMAT, ("Skipped a frame that cannot be read."),
                            ("the buffer has %" G_GSIZE_FORMAT " bytes, a frame %" G_GSIZE_FORMAT,
                             gst_buffer_get_size(buffer), stream->info.size));
        return false;
    }
    DerainFrame frame = stream_frame(&mapped);
    if (unrelated)
        frame.flags |= DERAIN_FRAME_DISCONT;
    derain_filter_push(stream->filter, &frame);
    gst_video_frame_unmap(&mapped);
    return true;
}

/* videorate flags its duplicates GAP too, but those are pictures, with rain in them. */
static bool is_neutral(Input *input, GstBuffer *buffer)
{
    gconstpointer memory = gst_buffer_n_memory(buffer) ? gst_buffer_peek_memory(buffer, 0) : NULL;
    bool neutral =
        GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && memory != input->last_memory;
    input->last_memory = neutral ? NULL : memory;
    return neutral;
}

GstFlowReturn input_frame(GstDerain *self, GstBuffer *buffer)
{
    Input *input = &self->input;
    if (!input->stream)
        return GST_PAD_IS_FLUSHING(self->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;

    bool full;
    GstFlowReturn flow = wait_for_room(self, &full);
    if (flow != GST_FLOW_OK)
        return flow;
    GST_LOG_OBJECT(self, "received %" GST_PTR_FORMAT, buffer);

    Item *item = g_new0(Item, 1);
    item->header = copy_header(buffer, &input->stream->info);
    item->stream = stream_ref(input->stream);
    item->neutral = is_neutral(input, buffer);
    item->arrival = gst_util_get_timestamp();
    set_times(self, item);

    bool alone = item->neutral || (input->segment.flags & GST_SEGMENT_FLAG_TRICKMODE_KEY_UNITS);
    input->forget |= alone || GST_BUFFER_IS_DISCONT(buffer);
    if (full || !copy_pixels(self, buffer, input->forget)) {
        messages_count_drop(self, item);
        item_free(item);
        input->dropped = true;
        return GST_FLOW_OK;
    }
    if (input->dropped)
        GST_BUFFER_FLAG_SET(item->header, GST_BUFFER_FLAG_DISCONT);
    input->forget = alone;
    input->dropped = false;

    /* Queued even if the flow has failed meanwhile: each frame in the filter needs its item. */
    g_mutex_lock(&self->queue.lock);
    queue_locked_append(&self->queue, item);
    if (alone)
        queue_locked_release(&self->queue);
    g_mutex_unlock(&self->queue.lock);
    return GST_FLOW_OK;
}
