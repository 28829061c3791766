/* What the element tells the application about quality and about the weather. */
#include "gstderain.h"

#define RAIN_MESSAGE_INTERVAL GST_SECOND
#define FULL_QUALITY 1000000 /* the top of a QoS message's scale */

void messages_post_qos(GstDerain *self, const Item *item)
{
    GST_OBJECT_LOCK(self);
    Stats stats = self->stats;
    Timing timing = self->timing;
    GST_OBJECT_UNLOCK(self);

    GstMessage *message =
        gst_message_new_qos(GST_OBJECT(self), timing.live, item->running_time, item->stream_time,
                            GST_BUFFER_PTS(item->header), GST_BUFFER_DURATION(item->header));
    int quality = FULL_QUALITY / STEP_UNFILTERED * (int)(STEP_UNFILTERED - stats.step);
    gst_message_set_qos_values(message, timing_lateness(self, item), timing.proportion, quality);
    gst_message_set_qos_stats(message, GST_FORMAT_BUFFERS, stats.filtered, stats.dropped);
    gst_element_post_message(GST_ELEMENT(self), message);
}

void messages_count_drop(GstDerain *self, const Item *item)
{
    GST_LOG_OBJECT(self, "dropping %" GST_PTR_FORMAT, item->header);
    GST_OBJECT_LOCK(self);
    self->stats.dropped++;
    GST_OBJECT_UNLOCK(self);
    messages_post_qos(self, item);
}

void messages_report_rain(GstDerain *self, const Item *item, const DerainReport *report)
{
    GST_OBJECT_LOCK(self);
    bool changed = report->raining != self->stats.rain.raining;
    self->stats.rain = *report;
    bool wanted = self->properties.post_messages;
    GST_OBJECT_UNLOCK(self);

    /* Counted in the video's own time, so that a file gives the messages that its camera would. */
    GstClockTime now = item->position;
    bool due = now + item->interval / 2 >= self->output.next_message;
    if (due)
        self->output.next_message = now + RAIN_MESSAGE_INTERVAL;
    if (!wanted || !(due || changed))
        return;

    GstStructure *fields = gst_structure_new_empty("derain");
    gst_structure_set(fields, "rain-level", G_TYPE_DOUBLE, report->rain_level, NULL);
    gst_structure_set(fields, "raining", G_TYPE_BOOLEAN, (gboolean)report->raining, NULL);
    gst_structure_set(fields, "timestamp", G_TYPE_UINT64, GST_BUFFER_PTS(item->header), NULL);
    gst_structure_set(fields, "stream-time", G_TYPE_UINT64, item->stream_time, NULL);
    gst_structure_set(fields, "running-time", G_TYPE_UINT64, item->running_time, NULL);
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), fields));
}
