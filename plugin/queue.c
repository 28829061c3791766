#include "queue.h"

void item_free(Item *item)
{
    gst_clear_event(&item->event);
    gst_clear_buffer(&item->header);
    g_clear_pointer(&item->stream, stream_unref);
    g_free(item);
}

void queue_locked_append(Queue *queue, Item *item)
{
    g_queue_push_tail(&queue->items, item);
    if (item->header) {
        queue->n_frames++;
        item->unwanted = queue->downstream_eos;
    }
    g_cond_broadcast(&queue->changed);
}

Item *queue_locked_pop(Queue *queue)
{
    Item *item = g_queue_pop_head(&queue->items);
    if (item && item->header) {
        queue->n_frames--;
        g_cond_broadcast(&queue->changed);
    }
    return item;
}

void queue_locked_set_flow(Queue *queue, GstFlowReturn flow)
{
    queue->flow = flow;
    g_cond_broadcast(&queue->changed);
}

void queue_locked_release(Queue *queue)
{
    GList *link = queue->items.tail;
    while (link && !((Item *)link->data)->header)
        link = link->prev;
    if (!link)
        return;

    Item *last = link->data;
    derain_filter_drain(last->stream->filter);
    last->released = true;
    g_cond_broadcast(&queue->changed);
}

bool event_starts_segment(GstEvent *event)
{
    return GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT ||
           GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START;
}

void queue_locked_end_segment(Queue *queue)
{
    for (GList *link = queue->items.head; link; link = link->next) {
        Item *item = link->data;
        if (item->event && event_starts_segment(item->event))
            return;
        item->unwanted = true;
    }
    queue->downstream_eos = true;
    g_cond_broadcast(&queue->changed);
}

static bool outlives_flush(GstEvent *event)
{
    GstEventType type = GST_EVENT_TYPE(event);
    return GST_EVENT_IS_STICKY(event) && type != GST_EVENT_SEGMENT && type != GST_EVENT_EOS &&
           type != GST_EVENT_STREAM_GROUP_DONE;
}

void queue_discard(Queue *queue, GstPad *srcpad)
{
    g_mutex_lock(&queue->lock);
    GQueue items = queue->items;
    g_queue_init(&queue->items);
    queue->n_frames = 0;
    queue->upstream_eos = queue->downstream_eos = false;
    g_mutex_unlock(&queue->lock);

    /* No query is among them: its caller would hold the stream lock, which ours has. */
    for (Item *item; (item = g_queue_pop_head(&items));) {
        if (item->event && outlives_flush(item->event))
            gst_pad_store_sticky_event(srcpad, item->event);
        item_free(item);
    }
}
