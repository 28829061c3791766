/* The sink pad: what upstream's events and queries do to the queue. */
#include "gstderain.h"

static GstFlowReturn sink_chain(GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstBuffer *buffer)
{
    GstFlowReturn flow = input_frame(GST_DERAIN(parent), buffer);
    gst_buffer_unref(buffer);
    return flow;
}

/* Needs the sink pad's stream lock, and the task paused or stopped. */
static void discard(GstDerain *self)
{
    queue_discard(&self->queue, self->srcpad);
    if (self->input.stream)
        derain_filter_flush(self->input.stream->filter);
    input_reset(self);
    timing_forget_qos(self);
}

static void pause_task(GstDerain *self)
{
    srcpad_interrupt(self);
    gst_pad_pause_task(self->srcpad);
}

static gboolean flush_stop(GstDerain *self, GstEvent *event)
{
    pause_task(self); /* FLUSH_START is optional */
    gboolean forwarded = gst_pad_push_event(self->srcpad, event);
    discard(self);

    g_mutex_lock(&self->queue.lock);
    if (gst_pad_is_active(self->srcpad))
        srcpad_locked_start(self);
    g_mutex_unlock(&self->queue.lock);
    return forwarded;
}

static bool set_caps(GstDerain *self, GstEvent *event)
{
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    if (self->input.stream && gst_caps_is_equal(caps, self->input.stream->caps))
        return true;

    g_autoptr(GError) error = NULL;
    Stream *stream = stream_new(caps, &error);
    if (!stream) {
        GST_WARNING_OBJECT(self, "refusing %" GST_PTR_FORMAT ": %s", caps, error->message);
        return false;
    }

    g_mutex_lock(&self->queue.lock);
    queue_locked_release(&self->queue);
    g_mutex_unlock(&self->queue.lock);
    g_clear_pointer(&self->input.stream, stream_unref);
    self->input.stream = stream;

    /* A sink with sync=false never asks, and overload=auto must know whether the source is live. */
    g_autoptr(GstQuery) query = gst_query_new_latency();
    timing_query_latency(self, query);
    const GstVideoInfo *info = &stream->info;
    self->input.mean_interval =
        info->fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, info->fps_d, info->fps_n) : 0;
    if (self->input.mean_interval)
        timing_set_period(self, self->input.mean_interval);
    return true;
}

/* After these, the next frame may be long in coming or have nothing to do with the last. */
static bool breaks_stream(GstEvent *event)
{
    GstEventType type = GST_EVENT_TYPE(event);
    return event_starts_segment(event) || type == GST_EVENT_EOS || type == GST_EVENT_GAP ||
           type == GST_EVENT_SEGMENT_DONE || type == GST_EVENT_STREAM_GROUP_DONE;
}

static GstFlowReturn enqueue_event(GstDerain *self, GstEvent *event)
{
    Queue *queue = &self->queue;
    bool is_eos = GST_EVENT_TYPE(event) == GST_EVENT_EOS;

    g_mutex_lock(&queue->lock);
    if (event_starts_segment(event)) {
        queue->upstream_eos = queue->downstream_eos = false;
        if (queue->flow == GST_FLOW_EOS)
            srcpad_locked_start(self);
    }
    GstFlowReturn flow = queue->upstream_eos ? GST_FLOW_EOS : queue->flow;
    /* Sticky events are kept for when the flow resumes; the next frame reports the failure. */
    if (!queue->upstream_eos && GST_EVENT_IS_STICKY(event) && !is_eos)
        flow = GST_FLOW_OK;
    if (flow == GST_FLOW_OK) {
        if (breaks_stream(event))
            queue_locked_release(queue);
        Item *item = g_new0(Item, 1);
        item->event = gst_event_ref(event);
        if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS)
            item->stream = stream_ref(self->input.stream);
        queue_locked_append(queue, item);
        queue->upstream_eos = is_eos;
    }
    g_mutex_unlock(&queue->lock);

    /* Upstream has finished, and may never have heard of the failure. */
    if (is_eos && (flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS)) {
        GST_ELEMENT_FLOW_ERROR(self, flow);
        gst_pad_push_event(self->srcpad, gst_event_ref(event));
    }
    return flow;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstDerain *self = GST_DERAIN(parent);
    GST_DEBUG_OBJECT(self, "received %" GST_PTR_FORMAT, event);

    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_FLUSH_START: {
        gboolean forwarded = gst_pad_push_event(self->srcpad, event);
        pause_task(self);
        return forwarded;
    }
    case GST_EVENT_FLUSH_STOP:
        return flush_stop(self, event);
    case GST_EVENT_CAPS:
        if (!set_caps(self, event)) {
            gst_event_unref(event);
            return FALSE;
        }
        break;
    case GST_EVENT_SEGMENT:
        gst_event_copy_segment(event, &self->input.segment);
        break;
    default:
        if (!GST_EVENT_IS_SERIALIZED(event))
            return gst_pad_event_default(pad, parent, event);
    }

    if (event_starts_segment(event)) {
        self->input.forget = true;
        self->input.last_running_time = GST_CLOCK_TIME_NONE;
    }
    GstFlowReturn flow = enqueue_event(self, event);
    gst_event_unref(event);
    return flow == GST_FLOW_OK;
}

/* Blocks until the task has put the query to downstream, or will not get to it. */
static gboolean enqueue_query(GstDerain *self, GstQuery *query)
{
    Queue *queue = &self->queue;
    Item item = {.query = query, .query_state = QUERY_WAITING};

    g_mutex_lock(&queue->lock);
    queue_locked_release(queue); /* no frame can come while upstream waits here */
    queue_locked_append(queue, &item);
    while (item.query_state == QUERY_RUNNING ||
           (item.query_state == QUERY_WAITING && queue->flow == GST_FLOW_OK))
        g_cond_wait(&queue->changed, &queue->lock);
    g_queue_remove(&queue->items, &item);
    g_mutex_unlock(&queue->lock);
    return item.query_state == QUERY_ANSWERED;
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
        /* Input is copied at once, so any layout will do and we need no buffers of upstream's. */
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
        return TRUE;
    }
    if (GST_QUERY_IS_SERIALIZED(query))
        return enqueue_query(GST_DERAIN(parent), query);
    return gst_pad_query_default(pad, parent, query);
}

static gboolean sink_activate_mode(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
    GstDerain *self = GST_DERAIN(parent);
    if (mode != GST_PAD_MODE_PUSH)
        return FALSE;
    if (active)
        return TRUE;

    pause_task(self); /* wakes the chain function, which holds the stream lock */
    GST_PAD_STREAM_LOCK(pad);
    pause_task(self); /* a FLUSH_STOP under way may have started it again */
    discard(self);
    g_clear_pointer(&self->input.stream, stream_unref);
    GST_PAD_STREAM_UNLOCK(pad);
    return TRUE;
}

GstPad *sinkpad_new(GstPadTemplate *pad_template)
{
    GstPad *pad = gst_pad_new_from_template(pad_template, "sink");
    gst_pad_set_chain_function(pad, sink_chain);
    gst_pad_set_event_function(pad, sink_event);
    gst_pad_set_query_function(pad, sink_query);
    gst_pad_set_activatemode_function(pad, sink_activate_mode);
    GST_PAD_SET_PROXY_CAPS(pad);
    GST_PAD_SET_ACCEPT_INTERSECT(pad); /* caps need not state their interlace mode */
    return pad;
}
