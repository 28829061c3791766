/* Latency, liveness and the sink's QoS reports. */
#include "gstderain.h"

#define MAX_JITTER_TERM GST_SECOND /* one very late frame must not condemn all that follow */

static Pace locked_pace(const GstDerain *self)
{
    const Properties *properties = &self->properties;
    Pace pace = {
        .overload = properties->overload,
        .live = self->timing.live,
        .lookahead = properties->settings.lookahead,
        .capacity = MAX(properties->max_size_buffers, 1U + properties->settings.lookahead),
        .period = self->timing.period,
    };
    if (pace.overload == GST_DERAIN_OVERLOAD_AUTO)
        pace.overload = pace.live ? GST_DERAIN_OVERLOAD_DEGRADE : GST_DERAIN_OVERLOAD_WAIT;
    /* A file can always wait, so it never loses a frame. */
    if (pace.overload == GST_DERAIN_OVERLOAD_DROP && !pace.live)
        pace.overload = GST_DERAIN_OVERLOAD_WAIT;
    return pace;
}

Pace timing_pace(GstDerain *self)
{
    GST_OBJECT_LOCK(self);
    Pace pace = locked_pace(self);
    GST_OBJECT_UNLOCK(self);
    return pace;
}

/* Filtering in real time takes up to one period, and that frame is no longer in the queue. */
static Latency locked_own_latency(const GstDerain *self)
{
    Pace pace = locked_pace(self);
    return (Latency){
        .min = (pace.lookahead + 1) * pace.period,
        .max = (pace.capacity + 1) * pace.period,
        .leaky = pace.overload == GST_DERAIN_OVERLOAD_DROP,
    };
}

void timing_reset(GstDerain *self)
{
    GST_OBJECT_LOCK(self);
    self->timing = (Timing){.period = DEFAULT_PERIOD};
    GST_OBJECT_UNLOCK(self);
    timing_forget_qos(self);
}

void timing_set_period(GstDerain *self, GstClockTime period)
{
    GST_OBJECT_LOCK(self);
    self->timing.period = period;
    GST_OBJECT_UNLOCK(self);
    timing_announce(self);
}

void timing_announce(GstDerain *self)
{
    GST_OBJECT_LOCK(self);
    Latency own = locked_own_latency(self);
    Latency *announced = &self->timing.announced;
    /* Until somebody has asked, there is no old figure to correct. */
    bool changed = announced->min != 0 && (own.min != announced->min || own.max != announced->max ||
                                           own.leaky != announced->leaky);
    if (changed)
        *announced = own;
    GST_OBJECT_UNLOCK(self);

    if (changed)
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

bool timing_query_latency(GstDerain *self, GstQuery *query)
{
    if (!gst_pad_peer_query(self->sinkpad, query))
        return false;
    gboolean live;
    GstClockTime min, max;
    gst_query_parse_latency(query, &live, &min, &max);

    GST_OBJECT_LOCK(self);
    self->timing.live = live;
    Latency own = locked_own_latency(self);
    if (self->timing.announced.min == 0)
        self->timing.announced = own;
    GST_OBJECT_UNLOCK(self);

    min += own.min;
    if (own.leaky)
        max = MAX(min, MIN(max, own.max));
    else if (GST_CLOCK_TIME_IS_VALID(max))
        max += own.max;
    gst_query_set_latency(query, live, min, max);
    return true;
}

static void locked_note_qos(Timing *timing, GstEvent *event)
{
    GstClockTimeDiff jitter;
    GstClockTime timestamp;
    gst_event_parse_qos(event, NULL, &timing->proportion, &jitter, &timestamp);
    if (jitter > 0 && GST_CLOCK_TIME_IS_VALID(timestamp))
        timing->earliest = timestamp + MIN(2 * jitter, MAX_JITTER_TERM) + timing->period;
    else
        timing->earliest = 0;
}

void timing_note_event(GstDerain *self, GstEvent *event)
{
    GST_OBJECT_LOCK(self);
    if (GST_EVENT_TYPE(event) == GST_EVENT_QOS)
        locked_note_qos(&self->timing, event);
    else if (GST_EVENT_TYPE(event) == GST_EVENT_LATENCY)
        gst_event_parse_latency(event, &self->timing.pipeline_latency);
    GST_OBJECT_UNLOCK(self);
}

void timing_forget_qos(GstDerain *self)
{
    GST_OBJECT_LOCK(self);
    self->timing.earliest = 0;
    self->timing.proportion = 1;
    GST_OBJECT_UNLOCK(self);
}

GstClockTimeDiff timing_lateness(GstDerain *self, const Item *item)
{
    GST_OBJECT_LOCK(self);
    GstClockTime earliest = self->timing.earliest;
    GST_OBJECT_UNLOCK(self);
    if (earliest == 0 || !GST_CLOCK_TIME_IS_VALID(item->running_time))
        return 0;
    return GST_CLOCK_DIFF(item->running_time, earliest);
}

bool timing_on_schedule(GstDerain *self, const Item *item)
{
    GST_OBJECT_LOCK(self);
    GstClockTime latency = self->timing.pipeline_latency;
    GST_OBJECT_UNLOCK(self);

    GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(self));
    return !GST_CLOCK_TIME_IS_VALID(now) || !GST_CLOCK_TIME_IS_VALID(item->running_time) ||
           now <= item->running_time + latency + item->interval;
}
