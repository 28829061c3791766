/* A frame's way out, on the task: choose its settings, filter it, push it, note what it cost. */
#include "gstderain.h"

void output_reset(GstDerain *self)
{
    allocation_release(self);
    g_clear_pointer(&self->output.working.model, derain_model_unref);
    self->output = (Output){0};
}

/* Gives the properties' serial. The caller owns the reference to the model. */
static guint copy_settings(GstDerain *self, DerainSettings *settings)
{
    *settings = (DerainSettings){0};
    GST_OBJECT_LOCK(self);
    settings_assign(settings, &self->properties.settings);
    guint serial = self->properties.serial;
    GST_OBJECT_UNLOCK(self);
    return serial;
}

void output_prepare(GstDerain *self, Stream *stream)
{
    DerainSettings settings;
    copy_settings(self, &settings);
    /* The first frame reports a failure. */
    derain_filter_configure(stream->filter, &settings, NULL);
    derain_model_unref(settings.model);
}

/* Makes the properties the working settings, unless the filter refuses them: a model may need too
 * much memory at this size, for instance. Returns false if there is nothing to fall back on. */
static bool adopt_properties(GstDerain *self, const Item *item)
{
    Output *output = &self->output;
    if (GST_CLOCK_TIME_IS_VALID(item->stream_time))
        gst_object_sync_values(GST_OBJECT(self), item->stream_time);

    DerainSettings wanted;
    guint serial = copy_settings(self, &wanted);

    g_autoptr(GError) error = NULL;
    if (serial != output->working_serial && serial != output->refused_serial) {
        if (derain_filter_configure(item->stream->filter, &wanted, &error)) {
            /* What the ladder has measured no longer holds. */
            if (!ladder_same_cost(&wanted, &output->working))
                output->ladder = (Ladder){0};
            settings_assign(&output->working, &wanted);
            output->working_serial = serial;
        } else if (output->working_serial) {
            output->refused_serial = serial;
            GST_ELEMENT_WARNING(self, LIBRARY, SETTINGS, ("%s", error->message),
                                ("keeping the previous settings"));
        } else {
            GST_ELEMENT_ERROR(self, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
        }
    }
    output->working.strength = wanted.strength;
    derain_model_unref(wanted.model);
    return output->working_serial != 0;
}

static bool configure(GstDerain *self, const Item *item, const Pace *pace, int lookahead)
{
    const Ladder *ladder = &self->output.ladder;
    GstClockTime limit = 0;
    if (pace->live && pace->overload == GST_DERAIN_OVERLOAD_DEGRADE)
        limit = ladder_time_limit(ladder, item->interval, pace->capacity - pace->lookahead);
    derain_filter_set_time_limit(item->stream->filter, (double)limit / GST_SECOND);

    DerainSettings settings = self->output.working;
    settings.lookahead = lookahead;
    ladder_apply(item->neutral ? STEP_UNFILTERED : ladder_next_step(ladder), &settings);

    g_autoptr(GError) error = NULL;
    if (derain_filter_configure(item->stream->filter, &settings, &error))
        return true;
    GST_ELEMENT_ERROR(self, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
    return false;
}

/* Takes a frame out of the filter unseen, so that the filter stays in step with the queue. */
static void skip(const Item *item)
{
    derain_filter_pull(item->stream->filter, NULL, NULL);
}

static bool too_late(GstDerain *self, const Item *item, const Pace *pace)
{
    g_mutex_lock(&self->queue.lock);
    bool newer_waits = self->queue.n_frames > 0;
    g_mutex_unlock(&self->queue.lock);

    bool stale = gst_util_get_timestamp() - item->arrival > (pace->capacity + 1) * item->interval;
    return (stale && newer_waits) || timing_lateness(self, item) > 0;
}

static GstFlowReturn filter_into(GstDerain *self, const Item *item, GstBuffer *buffer,
                                 Effort *effort)
{
    GstVideoFrame mapped;
    if (!stream_map(item->stream, buffer, GST_MAP_WRITE, &mapped)) {
        GST_ELEMENT_ERROR(self, RESOURCE, WRITE, ("Cannot write to downstream's buffer."), (NULL));
        skip(item);
        return GST_FLOW_ERROR;
    }
    DerainFrame frame = stream_frame(&mapped);
    DerainReport report = {0};
    GstClockTime start = gst_util_get_timestamp();
    bool pulled = derain_filter_pull(item->stream->filter, &frame, &report);
    effort->filter = gst_util_get_timestamp() - start;
    effort->out_of_time = report.out_of_time;
    gst_video_frame_unmap(&mapped);
    g_return_val_if_fail(pulled, GST_FLOW_ERROR);

    gst_buffer_copy_into(buffer, item->header, GST_BUFFER_COPY_METADATA, 0, -1);
    if (self->output.dropped)
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    self->output.dropped = false;

    GST_OBJECT_LOCK(self);
    self->stats.filtered++;
    self->stats.step = self->output.ladder.step;
    self->stats.degraded += self->stats.step != STEP_AS_SET || report.out_of_time;
    self->stats.filter_time += effort->filter;
    GST_OBJECT_UNLOCK(self);
    messages_report_rain(self, item, &report);
    return GST_FLOW_OK;
}

static void adapt_quality(GstDerain *self, const Item *item, bool live, Effort effort)
{
    /* A sink that waited for the clock has spent no time that we could have used. */
    if (timing_on_schedule(self, item))
        effort.downstream = 0;
    /* While we catch up, frames are still late, but less so each time. */
    GstClockTimeDiff lateness = timing_lateness(self, item);
    effort.late = lateness > 0 && lateness >= self->output.lateness;
    self->output.lateness = lateness;
    effort.paced = live;

    Ladder *ladder = &self->output.ladder;
    Step before = ladder->step;
    ladder_update(ladder, &self->output.working, &effort);
    if (ladder->step == before)
        return;

    GST_INFO_OBJECT(self, "quality goes from %s to %s", step_name(before), step_name(ladder->step));
    GST_OBJECT_LOCK(self);
    self->stats.step = ladder->step;
    GST_OBJECT_UNLOCK(self);
    messages_post_qos(self, item);
}

GstFlowReturn output_frame(GstDerain *self, Item *item, int lookahead)
{
    Pace pace = timing_pace(self);
    if (pace.overload != GST_DERAIN_OVERLOAD_DEGRADE)
        self->output.ladder = (Ladder){0};
    /* The filter is left out of step, which only a flush or a stop can follow. */
    if (!adopt_properties(self, item) || !configure(self, item, &pace, lookahead))
        return GST_FLOW_ERROR;

    if (item->unwanted) {
        skip(item);
        return GST_FLOW_OK;
    }
    if (pace.overload == GST_DERAIN_OVERLOAD_DROP && too_late(self, item, &pace)) {
        skip(item);
        self->output.dropped = true;
        messages_count_drop(self, item);
        return GST_FLOW_OK;
    }

    GstBuffer *buffer;
    GstFlowReturn flow = allocation_acquire(self, item->stream, &buffer);
    if (flow != GST_FLOW_OK) {
        skip(item);
        return flow;
    }
    Effort effort = {.interval = item->interval};
    flow = filter_into(self, item, buffer, &effort);
    if (flow != GST_FLOW_OK) {
        gst_buffer_unref(buffer);
        return flow;
    }

    GST_LOG_OBJECT(self, "pushing %" GST_PTR_FORMAT, buffer);
    GstClockTime start = gst_util_get_timestamp();
    flow = gst_pad_push(self->srcpad, buffer);
    effort.downstream = gst_util_get_timestamp() - start;
    if (flow == GST_FLOW_OK && pace.overload == GST_DERAIN_OVERLOAD_DEGRADE)
        adapt_quality(self, item, pace.live, effort);
    return flow;
}
