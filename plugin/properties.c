/* The properties. Setters only note a value; the task picks it up between two frames. */
#include "gstderain.h"

#define DEFAULT_MAX_SIZE_BUFFERS 3
#define MAX_MAX_SIZE_BUFFERS 1000
#define MAX_THREADS 1024

#define WRITABLE (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
#define READ_ONLY (G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)

enum {
    PROP_NETWORK = 1,
    PROP_MODEL,
    PROP_STAGES,
    PROP_DETAIL_RECOVERY,
    PROP_STRENGTH,
    PROP_LOOKAHEAD,
    PROP_VIEW,
    PROP_N_THREADS,
    PROP_MAX_SIZE_BUFFERS,
    PROP_OVERLOAD,
    PROP_RAIN_LEVEL,
    PROP_POST_MESSAGES,
    PROP_STATS,
};

/**
 * GstDerainNetwork:
 *
 * The built-in networks.
 */
static const GEnumValue NETWORKS[] = {
    {DERAIN_NETWORK_LIGHT, "Attention and a lightweight dense block: fast", "light"},
    {DERAIN_NETWORK_FULL, "DRD-Net: cleaner and slower", "full"},
    {0},
};

/**
 * GstDerainView:
 *
 * What the output shows.
 */
static const GEnumValue VIEWS[] = {
    {DERAIN_VIEW_OUTPUT, "The video without rain", "output"},
    {DERAIN_VIEW_SPLIT, "The input on the left, the output on the right", "split"},
    {DERAIN_VIEW_RAIN, "What was removed", "rain"},
    {DERAIN_VIEW_ATTENTION, "The attention module's map of the streaks", "attention"},
    {0},
};

/**
 * GstDerainOverload:
 *
 * What to do when frames come faster than they can be filtered.
 */
static const GEnumValue OVERLOADS[] = {
    {GST_DERAIN_OVERLOAD_AUTO, "Degrade on a live source, wait on a file", "auto"},
    {GST_DERAIN_OVERLOAD_WAIT, "Make upstream wait", "wait"},
    {GST_DERAIN_OVERLOAD_DEGRADE, "Lower the quality and keep every frame", "degrade"},
    {GST_DERAIN_OVERLOAD_DROP, "Keep the quality and drop frames of a live source", "drop"},
    {0},
};

void settings_assign(DerainSettings *to, const DerainSettings *from)
{
    DerainModel *old = to->model;
    *to = *from;
    if (to->model)
        derain_model_ref(to->model);
    derain_model_unref(old);
}

void properties_init(Properties *properties)
{
    *properties = (Properties){
        .settings = DERAIN_SETTINGS_DEFAULT,
        .serial = 1,
        .max_size_buffers = DEFAULT_MAX_SIZE_BUFFERS,
    };
}

void properties_clear(Properties *properties)
{
    g_clear_pointer(&properties->settings.model, derain_model_unref);
    g_free(properties->model_path);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstDerain *self = GST_DERAIN(object);
    Properties *properties = &self->properties;
    if (id == PROP_MODEL) {
        model_set_path(self, g_value_get_string(value));
        return;
    }

    GST_OBJECT_LOCK(self);
    switch (id) {
    case PROP_NETWORK:
        properties->settings.network = g_value_get_enum(value);
        break;
    case PROP_STAGES:
        properties->settings.stages = (int)g_value_get_uint(value);
        break;
    case PROP_DETAIL_RECOVERY:
        properties->settings.detail_recovery = g_value_get_boolean(value);
        break;
    case PROP_STRENGTH:
        properties->settings.strength = g_value_get_double(value);
        break;
    case PROP_LOOKAHEAD:
        properties->settings.lookahead = (int)g_value_get_uint(value);
        break;
    case PROP_VIEW:
        properties->settings.view = g_value_get_enum(value);
        break;
    case PROP_N_THREADS:
        properties->settings.n_threads = (int)g_value_get_uint(value);
        break;
    case PROP_MAX_SIZE_BUFFERS:
        properties->max_size_buffers = g_value_get_uint(value);
        break;
    case PROP_OVERLOAD:
        properties->overload = g_value_get_enum(value);
        break;
    case PROP_POST_MESSAGES:
        properties->post_messages = g_value_get_boolean(value);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
    properties->serial += id == PROP_NETWORK || id == PROP_STAGES || id == PROP_DETAIL_RECOVERY ||
                          id == PROP_VIEW || id == PROP_N_THREADS;
    GST_OBJECT_UNLOCK(self);

    if (id == PROP_LOOKAHEAD || id == PROP_MAX_SIZE_BUFFERS || id == PROP_OVERLOAD) {
        /* Either side of the queue may be waiting for something that is no longer needed. */
        g_mutex_lock(&self->queue.lock);
        g_cond_broadcast(&self->queue.changed);
        g_mutex_unlock(&self->queue.lock);
        timing_announce(self);
    }
}

static GstStructure *describe_stats(const Stats *stats)
{
    GstStructure *fields = gst_structure_new_empty("application/x-derain-stats");
    GstClockTime mean = stats->filtered ? stats->filter_time / stats->filtered : 0;
    gst_structure_set(fields, "filtered", G_TYPE_UINT64, stats->filtered, NULL);
    gst_structure_set(fields, "degraded", G_TYPE_UINT64, stats->degraded, NULL);
    gst_structure_set(fields, "dropped", G_TYPE_UINT64, stats->dropped, NULL);
    gst_structure_set(fields, "time-per-frame", G_TYPE_UINT64, mean, NULL);
    gst_structure_set(fields, "quality", G_TYPE_STRING, step_name(stats->step), NULL);
    return fields;
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstDerain *self = GST_DERAIN(object);
    const Properties *properties = &self->properties;

    GST_OBJECT_LOCK(self);
    switch (id) {
    case PROP_NETWORK:
        g_value_set_enum(value, properties->settings.network);
        break;
    case PROP_MODEL:
        g_value_set_string(value, properties->model_path);
        break;
    case PROP_STAGES:
        g_value_set_uint(value, properties->settings.stages);
        break;
    case PROP_DETAIL_RECOVERY:
        g_value_set_boolean(value, properties->settings.detail_recovery);
        break;
    case PROP_STRENGTH:
        g_value_set_double(value, properties->settings.strength);
        break;
    case PROP_LOOKAHEAD:
        g_value_set_uint(value, properties->settings.lookahead);
        break;
    case PROP_VIEW:
        g_value_set_enum(value, properties->settings.view);
        break;
    case PROP_N_THREADS:
        g_value_set_uint(value, properties->settings.n_threads);
        break;
    case PROP_MAX_SIZE_BUFFERS:
        g_value_set_uint(value, properties->max_size_buffers);
        break;
    case PROP_OVERLOAD:
        g_value_set_enum(value, properties->overload);
        break;
    case PROP_RAIN_LEVEL:
        g_value_set_double(value, self->stats.rain.rain_level);
        break;
    case PROP_POST_MESSAGES:
        g_value_set_boolean(value, properties->post_messages);
        break;
    case PROP_STATS:
        g_value_take_boxed(value, describe_stats(&self->stats));
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
    GST_OBJECT_UNLOCK(self);
}

static GType register_enum(const char *name, const GEnumValue *values)
{
    GType type = g_enum_register_static(name, values);
    gst_type_mark_as_plugin_api(type, 0);
    return type;
}

static void install_picture_properties(GObjectClass *object_class)
{
    const DerainSettings defaults = DERAIN_SETTINGS_DEFAULT;

    /**
     * GstDerain:network:
     *
     * The built-in network to run, unless #GstDerain:model is set.
     */
    g_object_class_install_property(object_class, PROP_NETWORK,
                                    g_param_spec_enum("network", "Network", "The built-in network",
                                                      register_enum("GstDerainNetwork", NETWORKS),
                                                      defaults.network, WRITABLE));
    /**
     * GstDerain:model:
     *
     * An ONNX file to run instead of #GstDerain:network. One that cannot be loaded fails the change
     * to READY or PAUSED. While the element runs, the file is loaded on the thread that sets the
     * property; if that fails, the element posts a warning and keeps the model that it had.
     */
    g_object_class_install_property(
        object_class, PROP_MODEL,
        g_param_spec_string("model", "Model", "An ONNX file to run instead of the built-in network",
                            NULL, WRITABLE));
    /**
     * GstDerain:stages:
     *
     * How many times `light` repeats its removal. Further stages take time and leave less rain.
     */
    g_object_class_install_property(
        object_class, PROP_STAGES,
        g_param_spec_uint("stages", "Stages",
                          "Stages of the light network (0 = the model's real-time default)", 0,
                          DERAIN_MAX_STAGES, defaults.stages, WRITABLE));
    /**
     * GstDerain:detail-recovery:
     *
     * Whether `full` runs its second branch, which puts back detail that the first took for rain.
     */
    g_object_class_install_property(object_class, PROP_DETAIL_RECOVERY,
                                    g_param_spec_boolean("detail-recovery", "Detail recovery",
                                                         "Run the full network's second branch",
                                                         defaults.detail_recovery, WRITABLE));
    /**
     * GstDerain:strength:
     *
     * Scales the change to the picture. At 0, frames pass bit for bit, with the same latency.
     */
    g_object_class_install_property(
        object_class, PROP_STRENGTH,
        g_param_spec_double("strength", "Strength", "How much of the rain to remove (0 = none)", 0,
                            1, defaults.strength, WRITABLE | GST_PARAM_CONTROLLABLE));
    /**
     * GstDerain:lookahead:
     *
     * Future frames used. 1 gives a cleaner picture and adds a frame of latency.
     */
    g_object_class_install_property(object_class, PROP_LOOKAHEAD,
                                    g_param_spec_uint("lookahead", "Lookahead",
                                                      "Future frames used", 0, 1,
                                                      defaults.lookahead, WRITABLE));
    /**
     * GstDerain:view:
     *
     * What the output shows. The views other than `output` are for judging the filter.
     */
    g_object_class_install_property(object_class, PROP_VIEW,
                                    g_param_spec_enum("view", "View", "What the output shows",
                                                      register_enum("GstDerainView", VIEWS),
                                                      defaults.view, WRITABLE));
}

static void install_pace_properties(GObjectClass *object_class)
{
    /**
     * GstDerain:n-threads:
     *
     * The most threads that this element uses at once. All elements of a process share one pool,
     * sized by CPU affinity and cgroup quota. The output does not depend on the number.
     */
    g_object_class_install_property(
        object_class, PROP_N_THREADS,
        g_param_spec_uint("n-threads", "Threads",
                          "The most threads of the shared pool to use (0 = all)", 0, MAX_THREADS, 0,
                          WRITABLE));
    /**
     * GstDerain:max-size-buffers:
     *
     * The most frames that wait to be filtered. With #GstDerain:lookahead, 1 counts as 2.
     */
    g_object_class_install_property(
        object_class, PROP_MAX_SIZE_BUFFERS,
        g_param_spec_uint("max-size-buffers", "Max. size (buffers)", "Frames in the queue", 1,
                          MAX_MAX_SIZE_BUFFERS, DEFAULT_MAX_SIZE_BUFFERS, WRITABLE));
    /**
     * GstDerain:overload:
     *
     * What to do when the machine cannot keep up. `degrade` steps down through the light network,
     * one stage, half size and no filtering, and climbs back when there is time again. Each change
     * of step and each dropped frame posts a QoS message. No setting drops frames of a file.
     */
    g_object_class_install_property(object_class, PROP_OVERLOAD,
                                    g_param_spec_enum("overload", "Overload",
                                                      "What to do when the machine cannot keep up",
                                                      register_enum("GstDerainOverload", OVERLOADS),
                                                      GST_DERAIN_OVERLOAD_AUTO, WRITABLE));
}

static void install_report_properties(GObjectClass *object_class)
{
    /**
     * GstDerain:rain-level:
     *
     * How hard it rains in the frames going out: 0 when dry, up to 1, smoothed over time.
     */
    g_object_class_install_property(object_class, PROP_RAIN_LEVEL,
                                    g_param_spec_double("rain-level", "Rain level",
                                                        "How hard it rains (0 = dry)", 0, 1, 0,
                                                        READ_ONLY));
    /**
     * GstDerain:post-messages:
     *
     * Post a `derain` element message for each second of video, and when rain starts or stops.
     */
    g_object_class_install_property(
        object_class, PROP_POST_MESSAGES,
        g_param_spec_boolean("post-messages", "Post messages",
                             "Post the rain level each second and when rain starts or stops", FALSE,
                             WRITABLE));
    /**
     * GstDerain:stats:
     *
     * Figures since the element last went from READY to PAUSED:
     *
     * * #guint64 `filtered`: frames put out
     * * #guint64 `degraded`: those among them that were filtered at a lower step, or not at all
     * * #guint64 `dropped`: frames not put out
     * * #guint64 `time-per-frame`: the filter's mean time, in nanoseconds
     * * string `quality`: the step now: `as-set`, `light`, `one-stage`, `half-size` or `unfiltered`
     */
    g_object_class_install_property(
        object_class, PROP_STATS,
        g_param_spec_boxed("stats", "Statistics",
                           "Frames filtered, degraded and dropped, and the time per frame",
                           GST_TYPE_STRUCTURE, READ_ONLY));
}

void properties_install(GObjectClass *object_class)
{
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    install_picture_properties(object_class);
    install_pace_properties(object_class);
    install_report_properties(object_class);
}
