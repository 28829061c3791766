/* Frames, events and queries on their way to the task, in order. A frame's pixels are not here:
 * they wait in its stream's filter, which gives them back in the same order. */
#pragma once

#include <gst/gst.h>

#include "stream.h"

typedef enum {
    QUERY_WAITING,
    QUERY_RUNNING,
    QUERY_ANSWERED,
    QUERY_FAILED,
} QueryState;

/* One of `header`, `event` and `query` is set. */
typedef struct {
    GstEvent *event;

    GstQuery *query; /* the blocked caller owns it, and this item */
    QueryState query_state;

    GstBuffer *header; /* a frame's timestamps, flags and metas */
    Stream *stream;    /* of a frame, or that a CAPS event begins */
    GstClockTime running_time, stream_time;
    GstClockTime interval; /* since the frame before */
    GstClockTime position; /* the sum of all intervals so far, which no seek sets back */
    GstClockTime arrival;  /* by gst_util_get_timestamp() */
    bool released;         /* goes out without waiting for the frame after it */
    bool neutral;          /* a gap's filler, to be left as it is */
    bool unwanted;         /* downstream has ended the segment */
} Item;

typedef struct {
    GMutex lock;
    GCond changed;
    GQueue items;
    guint n_frames;
    GstFlowReturn flow;  /* why the task has stopped, or GST_FLOW_OK */
    bool upstream_eos;   /* EOS has arrived */
    bool downstream_eos; /* a push returned EOS, and no new segment has arrived */
} Queue;

void item_free(Item *item);

void queue_locked_append(Queue *queue, Item *item);
Item *queue_locked_pop(Queue *queue);
void queue_locked_set_flow(Queue *queue, GstFlowReturn flow);

/* Lets the last frame go out without lookahead. Only upstream's thread may call this. */
void queue_locked_release(Queue *queue);

/* Marks the frames up to the next segment as unwanted. */
void queue_locked_end_segment(Queue *queue);

/* Empties the queue, leaving on `srcpad` the sticky events that outlive a flush. */
void queue_discard(Queue *queue, GstPad *srcpad);

bool event_starts_segment(GstEvent *event);
