/**
 * SECTION:element-derain
 * @title: derain
 * @short_description: Removes falling rain from video
 *
 * Removes the streaks of falling rain from video, in real time on a CPU. It aligns the neighbouring
 * frames with the current one, and a small neural network decides pixel by pixel what is rain.
 * Pixels without rain come through unchanged. Drops on the glass are not removed.
 *
 * The element filters on a thread of its own, behind a short queue. Every property may change while
 * it plays, and takes effect between two frames.
 *
 * If #GstDerain:post-messages is set, it posts an element message named `derain` for each second of
 * video and when rain starts or stops, with these fields:
 *
 * * #gdouble `rain-level`: 0 when dry, up to 1
 * * #gboolean `raining`
 * * #GstClockTime `timestamp`, `stream-time` and `running-time`: those of the frame
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 v4l2src ! derain view=split ! videoconvert ! autovideosink
 * ]|
 * Shows a webcam's picture with rain on the left and without it on the right.
 */
#include "gstderain.h"

GST_DEBUG_CATEGORY(gst_derain_debug);

G_DEFINE_TYPE(GstDerain, gst_derain, GST_TYPE_ELEMENT)

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GstDerain *self = GST_DERAIN(element);
    bool starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;

    if ((starting || transition == GST_STATE_CHANGE_NULL_TO_READY) &&
        !model_prepare(self, starting))
        return GST_STATE_CHANGE_FAILURE;
    if (starting) {
        GST_OBJECT_LOCK(self);
        self->stats = (Stats){0};
        GST_OBJECT_UNLOCK(self);
    }

    GstStateChangeReturn result =
        GST_ELEMENT_CLASS(gst_derain_parent_class)->change_state(element, transition);

    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
        output_reset(self);
        timing_reset(self);
    }
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
        transition == GST_STATE_CHANGE_READY_TO_NULL)
        model_unload(self);
    return result;
}

static void finalize(GObject *object)
{
    GstDerain *self = GST_DERAIN(object);
    properties_clear(&self->properties);
    g_mutex_clear(&self->model_lock);
    g_mutex_clear(&self->queue.lock);
    g_cond_clear(&self->queue.changed);
    G_OBJECT_CLASS(gst_derain_parent_class)->finalize(object);
}

static void gst_derain_init(GstDerain *self)
{
    GstElementClass *element_class = GST_ELEMENT_GET_CLASS(self);
    self->sinkpad = sinkpad_new(gst_element_class_get_pad_template(element_class, "sink"));
    self->srcpad = srcpad_new(gst_element_class_get_pad_template(element_class, "src"));
    gst_element_add_pad(GST_ELEMENT(self), self->sinkpad);
    gst_element_add_pad(GST_ELEMENT(self), self->srcpad);

    g_mutex_init(&self->model_lock);
    g_mutex_init(&self->queue.lock);
    g_cond_init(&self->queue.changed);
    self->queue.flow = GST_FLOW_FLUSHING;
    properties_init(&self->properties);
    timing_reset(self);
    input_reset(self);
}

static void gst_derain_class_init(GstDerainClass *derain_class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(derain_class);
    GstElementClass *element_class = GST_ELEMENT_CLASS(derain_class);

    object_class->finalize = finalize;
    properties_install(object_class);

    element_class->change_state = change_state;
    gst_element_class_set_static_metadata(element_class, "Rain remover", "Filter/Effect/Video",
                                          "Removes the streaks of falling rain from video",
                                          "The derain project");
    g_autoptr(GstCaps) caps = stream_template_caps();
    gst_element_class_add_pad_template(
        element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
    gst_element_class_add_pad_template(
        element_class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
}

static gboolean plugin_init(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(gst_derain_debug, "derain", 0, "Rain remover");
    return gst_element_register(plugin, "derain", GST_RANK_NONE, gst_derain_get_type());
}

/**
 * plugin-derain:
 *
 * Real-time rain removal on a CPU.
 */
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, derain, "Removes falling rain from video",
                  plugin_init, VERSION, "LGPL", PACKAGE, "Unknown package origin")
