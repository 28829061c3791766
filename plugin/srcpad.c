/* The source pad: its task, which empties the queue, and downstream's events and queries. */
#include "gstderain.h"

/* Returns NULL if the task is to stop. A frame is ready only for the `lookahead` given back. */
static Item *locked_wait_for_item(GstDerain *self, int *lookahead)
{
    Queue *queue = &self->queue;
    while (queue->flow == GST_FLOW_OK) {
        const Item *head = g_queue_peek_head(&queue->items);
        *lookahead = timing_pace(self).lookahead;
        if (head && (!head->header || head->released || queue->n_frames > (guint)*lookahead))
            return queue_locked_pop(queue);
        g_cond_wait(&queue->changed, &queue->lock);
    }
    return NULL;
}

static void locked_run_query(GstDerain *self, Item *item)
{
    item->query_state = QUERY_RUNNING;
    g_mutex_unlock(&self->queue.lock);
    gboolean answered = gst_pad_peer_query(self->srcpad, item->query);
    g_mutex_lock(&self->queue.lock);
    item->query_state = answered ? QUERY_ANSWERED : QUERY_FAILED;
    g_cond_broadcast(&self->queue.changed);
}

static GstFlowReturn locked_push(GstDerain *self, Item *item, int lookahead)
{
    Queue *queue = &self->queue;
    bool is_eos = item->event && GST_EVENT_TYPE(item->event) == GST_EVENT_EOS;
    GstFlowReturn flow = GST_FLOW_OK;

    g_mutex_unlock(&queue->lock);
    if (item->event) {
        if (GST_EVENT_TYPE(item->event) == GST_EVENT_SEGMENT)
            timing_forget_qos(self);
        /* A refused event, such as caps, makes the next frame's push fail. */
        gst_pad_push_event(self->srcpad, g_steal_pointer(&item->event));
        if (item->stream)
            output_prepare(self, item->stream);
    } else {
        flow = output_frame(self, item, lookahead);
    }
    item_free(item);
    g_mutex_lock(&queue->lock);

    if (flow == GST_FLOW_EOS) {
        queue_locked_end_segment(queue);
        return GST_FLOW_OK;
    }
    /* The pad was linked as the push failed: too early for RECONFIGURE to restart us. */
    if (flow == GST_FLOW_NOT_LINKED && gst_pad_needs_reconfigure(self->srcpad))
        return GST_FLOW_OK;
    /* The next stream may already have begun. */
    return is_eos && g_queue_is_empty(&queue->items) ? GST_FLOW_EOS : flow;
}

static void task_loop(gpointer data)
{
    GstDerain *self = data;
    Queue *queue = &self->queue;
    GstFlowReturn flow = GST_FLOW_OK;
    int lookahead;

    g_mutex_lock(&queue->lock);
    Item *item = locked_wait_for_item(self, &lookahead);
    if (item && item->query)
        locked_run_query(self, item);
    else if (item)
        flow = locked_push(self, item, lookahead);

    if (queue->flow == GST_FLOW_OK && flow != GST_FLOW_OK)
        queue_locked_set_flow(queue, flow);
    flow = queue->flow;
    if (flow != GST_FLOW_OK) {
        GST_DEBUG_OBJECT(self, "pausing: %s", gst_flow_get_name(flow));
        gst_pad_pause_task(self->srcpad);
    }
    bool nobody_to_tell = queue->upstream_eos;
    g_mutex_unlock(&queue->lock);

    if (nobody_to_tell && (flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS)) {
        GST_ELEMENT_FLOW_ERROR(self, flow);
        gst_pad_push_event(self->srcpad, gst_event_new_eos());
    }
}

void srcpad_locked_start(GstDerain *self)
{
    if (self->pool)
        gst_buffer_pool_set_flushing(self->pool, FALSE);
    queue_locked_set_flow(&self->queue, GST_FLOW_OK);
    gst_pad_start_task(self->srcpad, task_loop, self, NULL);
}

void srcpad_interrupt(GstDerain *self)
{
    g_mutex_lock(&self->queue.lock);
    queue_locked_set_flow(&self->queue, GST_FLOW_FLUSHING);
    if (self->pool)
        gst_buffer_pool_set_flushing(self->pool, TRUE);
    g_mutex_unlock(&self->queue.lock);
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstDerain *self = GST_DERAIN(parent);
    if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE) {
        g_mutex_lock(&self->queue.lock);
        if (self->queue.flow == GST_FLOW_NOT_LINKED)
            srcpad_locked_start(self);
        g_mutex_unlock(&self->queue.lock);
    }
    timing_note_event(self, event);
    return gst_pad_event_default(pad, parent, event);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
        return timing_query_latency(GST_DERAIN(parent), query);
    return gst_pad_query_default(pad, parent, query);
}

static gboolean src_activate_mode(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
    GstDerain *self = GST_DERAIN(parent);
    if (mode != GST_PAD_MODE_PUSH)
        return FALSE;
    if (!active) {
        srcpad_interrupt(self);
        return gst_pad_stop_task(pad);
    }
    g_mutex_lock(&self->queue.lock);
    srcpad_locked_start(self);
    g_mutex_unlock(&self->queue.lock);
    return TRUE;
}

GstPad *srcpad_new(GstPadTemplate *pad_template)
{
    GstPad *pad = gst_pad_new_from_template(pad_template, "src");
    gst_pad_set_event_function(pad, src_event);
    gst_pad_set_query_function(pad, src_query);
    gst_pad_set_activatemode_function(pad, src_activate_mode);
    GST_PAD_SET_PROXY_CAPS(pad);
    return pad;
}
