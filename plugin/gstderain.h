/* The element's state, and what its files offer each other.
 *
 * Upstream's thread copies each frame into libderain and queues an item for it (sinkpad.c). The
 * source pad's task takes items in order (srcpad.c) and filters the frames (output.c). */
#pragma once

#include <gst/gst.h>
#include <gst/video/video.h>

#include "derain.h"
#include "ladder.h"
#include "queue.h"
#include "stream.h"

G_DECLARE_FINAL_TYPE(GstDerain, gst_derain, GST, DERAIN, GstElement)

GST_DEBUG_CATEGORY_EXTERN(gst_derain_debug);
#define GST_CAT_DEFAULT gst_derain_debug

#define DEFAULT_PERIOD (GST_SECOND / 30) /* until caps or frames tell the frame rate */

typedef enum {
    GST_DERAIN_OVERLOAD_AUTO,
    GST_DERAIN_OVERLOAD_WAIT,
    GST_DERAIN_OVERLOAD_DEGRADE,
    GST_DERAIN_OVERLOAD_DROP,
} GstDerainOverload;

typedef struct {
    DerainSettings settings; /* holds a reference to its model */
    guint serial;            /* counts changes to `settings`, except to strength and lookahead */
    char *model_path;
    guint max_size_buffers;
    GstDerainOverload overload;
    bool post_messages;
} Properties;

typedef struct {
    GstClockTime min, max;
    bool leaky;
} Latency;

typedef struct {
    bool live;
    GstClockTime period;           /* of one frame */
    Latency announced;             /* our own share, as the application last heard it */
    GstClockTime pipeline_latency; /* from the LATENCY event */
    GstClockTime earliest;         /* from QoS: frames before this running time are late */
    double proportion;             /* from QoS */
} Timing;

typedef struct {
    guint64 filtered, degraded, dropped;
    GstClockTime filter_time; /* of all filtered frames together */
    Step step;
    DerainReport rain;
} Stats;

typedef struct {
    Stream *stream;
    GstSegment segment;
    GstClockTime last_running_time;
    GstClockTime mean_interval; /* 0 while unknown */
    GstClockTime position;
    gconstpointer last_memory; /* only compared, never read */
    bool forget;               /* the next frame is unrelated to those before it */
    bool dropped;              /* the frame before the next one was dropped */
} Input;

typedef struct {
    Stream *stream;         /* that the pool was made for */
    DerainSettings working; /* the last that the filter accepted, with a reference to the model */
    guint working_serial;   /* of the properties that they came from, or 0 */
    guint refused_serial;   /* of properties that the filter refused, or 0 */
    Ladder ladder;
    GstClockTimeDiff lateness; /* of the frame before */
    GstClockTime next_message; /* a position */
    bool dropped;              /* the frame before the next one was dropped */
} Output;

struct _GstDerain {
    GstElement parent;
    GstPad *sinkpad, *srcpad;

    /* Under the object lock, which may be taken inside the queue's. */
    Properties properties;
    Timing timing;
    Stats stats;

    GMutex model_lock; /* held, outside the object lock, to change the model or its path */
    bool running;      /* PAUSED or PLAYING; under model_lock */

    Queue queue;
    GstBufferPool *pool; /* the task replaces it, under the queue's lock */

    Input input;   /* upstream's thread only */
    Output output; /* the task only */
};

/* properties.c */
void properties_install(GObjectClass *object_class);
void properties_init(Properties *properties);
void properties_clear(Properties *properties);
/* Copies settings, moving `to`'s reference from its old model to the new one. */
void settings_assign(DerainSettings *to, const DerainSettings *from);

/* model.c */
void model_set_path(GstDerain *self, const char *path);
/* Loads the model if need be, or posts an error. Once `running`, a new path is loaded when set. */
bool model_prepare(GstDerain *self, bool running);
void model_unload(GstDerain *self);

/* sinkpad.c */
GstPad *sinkpad_new(GstPadTemplate *pad_template);

/* input.c */
void input_reset(GstDerain *self);
GstFlowReturn input_frame(GstDerain *self, GstBuffer *buffer);

/* srcpad.c */
GstPad *srcpad_new(GstPadTemplate *pad_template);
void srcpad_locked_start(GstDerain *self);
/* Makes the task and everything that waits for it give up. */
void srcpad_interrupt(GstDerain *self);

/* output.c */
void output_reset(GstDerain *self);
/* Loads and plans the network while the first frames are still on their way. */
void output_prepare(GstDerain *self, Stream *stream);
GstFlowReturn output_frame(GstDerain *self, Item *item, int lookahead);

/* allocation.c */
GstFlowReturn allocation_acquire(GstDerain *self, Stream *stream, GstBuffer **buffer);
void allocation_release(GstDerain *self);

/* timing.c */
typedef struct {
    GstDerainOverload overload; /* never AUTO */
    bool live;
    int lookahead;
    guint capacity; /* frames in the queue */
    GstClockTime period;
} Pace;

Pace timing_pace(GstDerain *self);
void timing_reset(GstDerain *self);
void timing_set_period(GstDerain *self, GstClockTime period);
/* Posts a LATENCY message if our share has changed. Call it with no lock held. */
void timing_announce(GstDerain *self);
bool timing_query_latency(GstDerain *self, GstQuery *query);
void timing_note_event(GstDerain *self, GstEvent *event);
void timing_forget_qos(GstDerain *self);
/* How late the sink's last QoS event says that a frame will be; 0 or less is in time. */
GstClockTimeDiff timing_lateness(GstDerain *self, const Item *item);
/* Whether the clock has yet to pass the frame's display, so that a sink may have waited for it. */
bool timing_on_schedule(GstDerain *self, const Item *item);

/* messages.c */
void messages_count_drop(GstDerain *self, const Item *item);
void messages_post_qos(GstDerain *self, const Item *item);
void messages_report_rain(GstDerain *self, const Item *item, const DerainReport *report);
