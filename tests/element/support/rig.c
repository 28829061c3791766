#include "rig.h"

#define PATIENCE_S 120
#define SILENCE_US 30000

static GstPadProbeReturn log_output(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe,
                                    gpointer data)
{
    Rig *rig = data;
    if (probe->type & GST_PAD_PROBE_TYPE_BUFFER) {
        GstBuffer *buffer = probe->data;
        const char *flag = GST_BUFFER_IS_DISCONT(buffer)                         ? "!"
                           : GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) ? "_"
                                                                                 : "";
        g_async_queue_push(rig->log, g_strdup_printf("%s%d", flag, (int)GST_BUFFER_OFFSET(buffer)));
    } else if (probe->type & (GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM)) {
        g_async_queue_push(rig->log, g_strdup(GST_EVENT_TYPE_NAME(probe->data)));
    } else if (GST_QUERY_TYPE(probe->data) == GST_QUERY_DRAIN &&
               probe->type & GST_PAD_PROBE_TYPE_PUSH) {
        g_async_queue_push(rig->log, g_strdup("drain"));
    }
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn refuse(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe, gpointer data)
{
    Rig *rig = data;
    GstFlowReturn flow = g_atomic_int_get(&rig->flow);
    if (flow == GST_FLOW_OK)
        return GST_PAD_PROBE_OK;
    gst_buffer_unref(probe->data);
    GST_PAD_PROBE_INFO_FLOW_RETURN(probe) = flow;
    return GST_PAD_PROBE_HANDLED;
}

Rig *rig_new_full(const char *properties, const char *caps, bool live)
{
    Rig *rig = g_new0(Rig, 1);
    rig->log = g_async_queue_new_full(g_free);
    rig->bus = gst_bus_new();
    rig->element = launch("derain %s", properties);
    gst_element_set_bus(rig->element, rig->bus);
    rig->srcpad = gst_element_get_static_pad(rig->element, "src");
    gst_pad_add_probe(rig->srcpad,
                      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH |
                          GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
                      log_output, rig, NULL);

    rig->harness = gst_harness_new_with_element(rig->element, "sink", "src");
    gst_pad_add_probe(rig->harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, refuse, rig, NULL);
    gst_harness_set_live(rig->harness, live);
    if (caps) {
        rig_set_caps(rig, caps);
        rig_play(rig, "segment");
        rig_expect(rig, "stream-start caps segment");
    }
    return rig;
}

Rig *rig_new(const char *properties)
{
    return rig_new_full(properties, SMALL, false);
}

void rig_free(Rig *rig)
{
    set_state(rig->element, GST_STATE_NULL);
    gst_bus_set_flushing(rig->bus, TRUE);
    gst_object_unref(rig->bus);
    gst_object_unref(rig->srcpad);
    gst_object_unref(rig->element);
    gst_harness_teardown(rig->harness);
    g_async_queue_unref(rig->log);
    g_free(rig);
}

void rig_set_caps(Rig *rig, const char *text)
{
    g_autoptr(GstCaps) caps = gst_caps_from_string(text);
    g_assert_true(gst_video_info_from_caps(&rig->info, caps));
    g_assert_true(gst_harness_push_event(rig->harness, gst_event_new_caps(caps)));
}

GstBuffer *rig_frame(Rig *rig, int index)
{
    const GstVideoInfo *info = &rig->info;
    GstClockTime period = info->fps_n ? GST_SECOND * info->fps_d / info->fps_n : PERIOD;
    GstBuffer *buffer = frame_new(info, index, !rig->dry);
    GST_BUFFER_PTS(buffer) = index * period;
    GST_BUFFER_DURATION(buffer) = period;
    GST_BUFFER_OFFSET(buffer) = index;
    return buffer;
}

GstFlowReturn rig_push(Rig *rig, int index)
{
    return gst_harness_push(rig->harness, rig_frame(rig, index));
}

static GstEvent *make_event(const char *name)
{
    if (g_str_has_prefix(name, "custom-")) {
        GEnumClass *types = g_type_class_peek(GST_TYPE_EVENT_TYPE);
        return gst_event_new_custom(g_enum_get_value_by_nick(types, name)->value,
                                    gst_structure_new_empty("test"));
    }
    if (g_str_equal(name, "segment")) {
        GstSegment segment;
        gst_segment_init(&segment, GST_FORMAT_TIME);
        return gst_event_new_segment(&segment);
    }
    if (g_str_equal(name, "tag"))
        return gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "Yard", NULL));
    if (g_str_equal(name, "gap"))
        return gst_event_new_gap(0, PERIOD);
    if (g_str_equal(name, "stream-start"))
        return gst_event_new_stream_start("next");
    if (g_str_equal(name, "stream-group-done"))
        return gst_event_new_stream_group_done(gst_util_group_id_next());
    if (g_str_equal(name, "segment-done"))
        return gst_event_new_segment_done(GST_FORMAT_TIME, 0);
    if (g_str_equal(name, "flush-start"))
        return gst_event_new_flush_start();
    if (g_str_equal(name, "flush-stop"))
        return gst_event_new_flush_stop(TRUE);
    g_assert_cmpstr(name, ==, "eos");
    return gst_event_new_eos();
}

static gpointer drain(gpointer data)
{
    Rig *rig = data;
    g_autoptr(GstQuery) query = gst_query_new_drain();
    return GINT_TO_POINTER(gst_pad_peer_query(rig->harness->srcpad, query));
}

static void play_word(Rig *rig, const char *word)
{
    GstBufferFlags flag = *word == '!'   ? GST_BUFFER_FLAG_DISCONT
                          : *word == '_' ? GST_BUFFER_FLAG_GAP
                                         : 0;
    if (flag || g_ascii_isdigit(*word)) {
        GstBuffer *buffer = rig_frame(rig, (int)g_ascii_strtoll(word + !!flag, NULL, 10));
        GST_BUFFER_FLAG_SET(buffer, flag);
        g_assert_cmpint(gst_harness_push(rig->harness, buffer), ==, GST_FLOW_OK);
    } else if (g_str_equal(word, "drain")) {
        g_assert_true(drain(rig));
    } else if (g_str_equal(word, "flush")) {
        rig_play(rig, "flush-start flush-stop");
    } else {
        g_assert_true(gst_harness_push_event(rig->harness, make_event(word)));
    }
}

void rig_play(Rig *rig, const char *script)
{
    g_auto(GStrv) words = g_strsplit(script, " ", -1);
    for (char **word = words; *word; word++)
        play_word(rig, *word);
}

void rig_play_range(Rig *rig, int first, int last)
{
    for (int i = first; i <= last; i++)
        g_assert_cmpint(rig_push(rig, i), ==, GST_FLOW_OK);
}

void rig_expect(Rig *rig, const char *words)
{
    g_auto(GStrv) expected = g_strsplit(words, " ", -1);
    for (char **word = expected; *word; word++) {
        g_autofree char *seen = g_async_queue_timeout_pop(rig->log, PATIENCE_S * G_USEC_PER_SEC);
        if (g_strcmp0(seen, *word))
            g_error("'%s' came in place of '%s' in '%s'", seen ? seen : "nothing", *word, words);
    }
}

void rig_expect_silence(Rig *rig)
{
    g_autofree char *seen = g_async_queue_timeout_pop(rig->log, SILENCE_US);
    g_assert_cmpstr(seen, ==, NULL);
}

static GstPadProbeReturn block(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe G_GNUC_UNUSED,
                               gpointer data G_GNUC_UNUSED)
{
    return GST_PAD_PROBE_OK;
}

void rig_stall(Rig *rig)
{
    rig->stall =
        gst_pad_add_probe(rig->harness->sinkpad,
                          GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, block, NULL, NULL);
}

void rig_resume(Rig *rig)
{
    gst_pad_remove_probe(rig->harness->sinkpad, rig->stall);
}

GstMessage *rig_message(Rig *rig, GstMessageType type)
{
    GstMessage *message = gst_bus_timed_pop_filtered(rig->bus, PATIENCE_S * GST_SECOND, type);
    g_assert_nonnull(message);
    return message;
}

char *rig_complaint(Rig *rig, GstMessageType type)
{
    g_autoptr(GstMessage) message = rig_message(rig, type);
    g_autoptr(GError) error = NULL;
    g_autofree char *details = NULL;
    if (type == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, &details);
    else
        gst_message_parse_warning(message, &error, &details);
    return g_strjoin("\n", error->message, details, NULL);
}

int rig_count_messages(Rig *rig, GstMessageType type)
{
    int count = 0;
    for (GstMessage *message; (message = gst_bus_pop_filtered(rig->bus, type)); count++)
        gst_message_unref(message);
    return count;
}

typedef struct {
    GstHarness *harness;
    GstBuffer *buffer;
} Push;

static gpointer push(gpointer data)
{
    g_autofree Push *call = data;
    return GINT_TO_POINTER(gst_harness_push(call->harness, call->buffer));
}

static GThread *start_blocking(GThreadFunc function, gpointer data)
{
    GThread *thread = g_thread_new("upstream", function, data);
    g_usleep(SILENCE_US); /* the tests hold without this, but would seldom find it blocked */
    return thread;
}

GThread *rig_push_async(Rig *rig, int index)
{
    Push call = {rig->harness, rig_frame(rig, index)};
    return start_blocking(push, g_memdup2(&call, sizeof call));
}

GThread *rig_drain_async(Rig *rig)
{
    return start_blocking(drain, rig);
}
