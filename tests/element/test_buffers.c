/* Pools, strides, metas and flags. */
#include "support/oracle.h"

/* What downstream answers to an allocation query, and how often it was asked. */
typedef struct {
    GstBufferPool *pool;
    guint min, max;
    bool video_meta;
    int queries;
} Offer;

static GstPadProbeReturn answer(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe, gpointer data)
{
    Offer *offer = data;
    GstQuery *query = probe->data;
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
        return GST_PAD_PROBE_OK;
    offer->queries++;
    gst_query_add_allocation_pool(query, offer->pool, 0, offer->min, offer->max);
    if (offer->video_meta)
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return GST_PAD_PROBE_HANDLED;
}

static void make_offer(Rig *rig, Offer *offer)
{
    gst_pad_add_probe(rig->harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, answer, offer,
                      NULL);
}

static GstBufferPool *padded_pool(const GstVideoInfo *info, bool active)
{
    GstBufferPool *pool = gst_video_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(pool);
    g_autoptr(GstCaps) caps = gst_video_info_to_caps(info);
    GstVideoAlignment alignment = {
        .padding_top = 2, .padding_bottom = 4, .padding_left = 8, .padding_right = 22};
    gst_buffer_pool_config_set_params(config, caps, info->size, 0, 0);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT);
    gst_buffer_pool_config_set_video_alignment(config, &alignment);
    g_assert_true(gst_buffer_pool_set_config(pool, config));
    g_assert_true(gst_buffer_pool_set_active(pool, active));
    return pool;
}

static void push_from_pool(Rig *rig, GstBufferPool *pool, int index)
{
    GstBuffer *buffer;
    g_assert_cmpint(gst_buffer_pool_acquire_buffer(pool, &buffer, NULL), ==, GST_FLOW_OK);
    GstVideoFrame frame;
    g_assert_true(gst_video_frame_map(&frame, &rig->info, buffer, GST_MAP_READWRITE));
    frame_draw(&frame, index, true);
    gst_video_frame_unmap(&frame);
    g_assert_cmpint(gst_harness_push(rig->harness, buffer), ==, GST_FLOW_OK);
}

static void test_padded_strides(gconstpointer caps)
{
    Offer offer = {.video_meta = true};
    g_autoptr(Rig) rig = rig_new_full("", caps, false);
    g_autoptr(GstBufferPool) upstream = padded_pool(&rig->info, true);
    g_autoptr(GstBufferPool) downstream = offer.pool = padded_pool(&rig->info, false);
    make_offer(rig, &offer);
    for (int i = 0; i < 3; i++)
        push_from_pool(rig, upstream, i);
    rig_play(rig, "drain 3 drain");

    Oracle oracle = oracle_for(rig);
    oracle_check(&oracle, rig, "0 1 2");
    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    g_assert_true(output->pool == downstream);
    g_assert_cmpint(gst_buffer_get_video_meta(output)->stride[0], >, rig->info.stride[0]);
    gst_buffer_pool_set_active(upstream, FALSE);
}

static void test_default_layout_without_meta(void)
{
    g_autoptr(Rig) rig = rig_new_full("", VIDEO(I420, 17, 9), false);
    g_autoptr(GstBufferPool) upstream = padded_pool(&rig->info, true);
    push_from_pool(rig, upstream, 0);
    rig_play(rig, "eos");
    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    g_assert_null(gst_buffer_get_video_meta(output));
    g_assert_cmpuint(gst_buffer_get_size(output), ==, rig->info.size);
    gst_buffer_pool_set_active(upstream, FALSE);
}

/* Decoders give the coded size in the meta, and the visible one in the caps. */
static void test_meta_larger_than_caps(void)
{
    g_autoptr(Rig) rig = rig_new("strength=0");
    GstVideoInfo coded;
    gst_video_info_set_format(&coded, GST_VIDEO_FORMAT_I420, 512, 400);
    GstBuffer *buffer = frame_new(&coded, 0, false);
    gst_buffer_add_video_meta(buffer, 0, GST_VIDEO_FORMAT_I420, coded.width, coded.height);
    gst_harness_push(rig->harness, buffer);
    rig_play(rig, "eos");

    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    g_autoptr(GstBuffer) corner = frame_new(&rig->info, 0, false);
    g_assert_true(frames_equal(&rig->info, output, corner));
}

static void test_short_frame(void)
{
    g_autoptr(Rig) rig = rig_new("");
    rig_play(rig, "0");
    GstBuffer *cut = rig_frame(rig, 1);
    gst_buffer_add_video_meta(cut, 0, GST_VIDEO_FORMAT_I420, 128, 96);
    gst_buffer_set_size(cut, (gssize)rig->info.size - 1);
    g_assert_cmpint(gst_harness_push(rig->harness, cut), ==, GST_FLOW_OK);
    cut = rig_frame(rig, 2);
    gst_buffer_set_size(cut, 100);
    g_assert_cmpint(gst_harness_push(rig->harness, cut), ==, GST_FLOW_OK);

    rig_play(rig, "3 eos");
    rig_expect(rig, "0 !3 eos");
    g_assert_cmpint(rig_count_messages(rig, GST_MESSAGE_WARNING), ==, 2);
    g_assert_cmpuint(stats_count(rig->element, "dropped"), ==, 2);
}

static void test_input_is_released_at_once(void)
{
    g_autoptr(Rig) rig = rig_new("");
    rig_stall(rig);
    g_autoptr(GstBuffer) parent = gst_buffer_new();
    g_autoptr(GstBuffer) input = rig_frame(rig, 0);
    gst_buffer_add_parent_buffer_meta(input, parent);
    gst_harness_push(rig->harness, gst_buffer_ref(input));

    g_assert_cmpint(GST_MINI_OBJECT_REFCOUNT_VALUE(input), ==, 1);
    g_assert_cmpint(GST_MINI_OBJECT_REFCOUNT_VALUE(gst_buffer_peek_memory(input, 0)), ==, 1);
    gst_clear_buffer(&input);
    g_assert_cmpint(GST_MINI_OBJECT_REFCOUNT_VALUE(parent), ==, 1);
    rig_resume(rig);
}

static void test_answer_to_upstream(void)
{
    g_autoptr(GstBufferPool) pool = gst_video_buffer_pool_new();
    Offer offer = {.pool = pool};
    g_autoptr(Rig) rig = rig_new("");
    make_offer(rig, &offer);

    g_autoptr(GstCaps) caps = gst_caps_from_string(SMALL);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
    g_assert_true(gst_pad_peer_query(rig->harness->srcpad, query));
    g_assert_true(gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL));
    g_assert_false(gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, NULL));
    g_assert_cmpuint(gst_query_get_n_allocation_pools(query), ==, 0);
    g_assert_cmpint(offer.queries, ==, 0);
}

static void test_pool_is_renewed(void)
{
    g_autoptr(GstBufferPool) first = gst_video_buffer_pool_new();
    g_autoptr(GstBufferPool) second = gst_video_buffer_pool_new();
    Offer offer = {.pool = first, .min = 5};
    g_autoptr(Rig) rig = rig_new("");
    make_offer(rig, &offer);
    rig_play(rig, "0 1 drain");
    g_assert_cmpint(offer.queries, ==, 1);
    guint min;
    g_autoptr(GstStructure) config = gst_buffer_pool_get_config(first);
    gst_buffer_pool_config_get_params(config, NULL, NULL, &min, NULL);
    g_assert_cmpuint(min, ==, 5);

    offer.pool = second;
    gst_harness_push_upstream_event(rig->harness, gst_event_new_reconfigure());
    rig_play(rig, "2 drain");
    for (int i = 0; i < 3; i++) {
        g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
        g_assert_true(output->pool == (i < 2 ? first : second));
    }
    g_assert_false(gst_buffer_pool_is_active(first));

    rig_set_caps(rig, VIDEO(NV12, 64, 64));
    rig_play(rig, "3 drain");
    g_assert_cmpint(offer.queries, ==, 3);
}

static void test_pool_in_use_is_left_alone(void)
{
    Offer offer = {0};
    g_autoptr(Rig) rig = rig_new("");
    GstVideoInfo other;
    gst_video_info_set_format(&other, GST_VIDEO_FORMAT_I420, 16, 16);
    g_autoptr(GstBufferPool) busy = offer.pool = padded_pool(&other, true);
    make_offer(rig, &offer);
    rig_play(rig, "0 drain");
    g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
    g_assert_true(output->pool != busy);
    set_state(rig->element, GST_STATE_NULL);
    g_assert_true(gst_buffer_pool_is_active(busy));
    gst_buffer_pool_set_active(busy, FALSE);
}

static void test_flush_while_waiting_for_a_buffer(void)
{
    g_autoptr(GstBufferPool) pool = gst_video_buffer_pool_new();
    Offer offer = {.pool = pool, .min = 1, .max = 1};
    g_autoptr(Rig) rig = rig_new("lookahead=0");
    make_offer(rig, &offer);
    rig_play(rig, "0 1");
    rig_expect(rig, "0");
    rig_expect_silence(rig);

    rig_play(rig, "flush segment");
    gst_buffer_unref(gst_harness_pull(rig->harness));
    rig_play(rig, "2");
    rig_expect(rig, "flush-start flush-stop segment 2");
}

static void test_times_and_flags(void)
{
    static const guint FLAGS[] = {GST_BUFFER_FLAG_DISCONT,
                                  GST_BUFFER_FLAG_MARKER,
                                  0,
                                  GST_BUFFER_FLAG_CORRUPTED | GST_VIDEO_BUFFER_FLAG_TFF,
                                  0,
                                  0};
    g_autoptr(Rig) rig = rig_new("");
    for (int i = 0; i < (int)G_N_ELEMENTS(FLAGS); i++) {
        GstBuffer *buffer = rig_frame(rig, i);
        GST_BUFFER_PTS(buffer) = 1000 + i * i * PERIOD;
        GST_BUFFER_DTS(buffer) = 900 + i;
        GST_BUFFER_DURATION(buffer) = PERIOD + i;
        GST_BUFFER_OFFSET_END(buffer) = i + 1;
        GST_BUFFER_FLAG_SET(buffer, FLAGS[i]);
        gst_harness_push(rig->harness, buffer);
    }
    rig_play(rig, "eos");
    for (int i = 0; i < (int)G_N_ELEMENTS(FLAGS); i++) {
        g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
        g_assert_cmpuint(GST_BUFFER_PTS(output), ==, 1000 + i * i * PERIOD);
        g_assert_cmpuint(GST_BUFFER_DTS(output), ==, 900 + i);
        g_assert_cmpuint(GST_BUFFER_DURATION(output), ==, PERIOD + i);
        g_assert_cmpuint(GST_BUFFER_OFFSET(output), ==, i);
        g_assert_cmpuint(GST_BUFFER_OFFSET_END(output), ==, i + 1);
        g_assert_cmphex(GST_BUFFER_FLAGS(output), ==, FLAGS[i]);
    }
}

static void add_metas(GstBuffer *buffer, int index)
{
    g_autoptr(GstCaps) clock = gst_caps_new_empty_simple("timestamp/x-ntp");
    g_autoptr(GstVideoOverlayComposition) overlay = gst_video_overlay_composition_new(NULL);
    const guint8 caption[] = {0xfc, 0x80, 0x80};

    GstVideoRegionOfInterestMeta *region =
        gst_buffer_add_video_region_of_interest_meta(buffer, "person", index, 6, 7, 8);
    gst_video_region_of_interest_meta_add_param(region, gst_structure_new_empty("detection"));
    gst_buffer_add_reference_timestamp_meta(buffer, clock, index, 1);
    gst_buffer_add_video_time_code_meta_full(buffer, 25, 1, NULL, 0, 1, 2, 3, index, 0);
    gst_buffer_add_video_caption_meta(buffer, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, caption, 3);
    gst_buffer_add_video_afd_meta(buffer, 0, GST_VIDEO_AFD_SPEC_DVB_ETSI,
                                  GST_VIDEO_AFD_GREATER_THAN_16_9);
    gst_buffer_add_video_overlay_composition_meta(buffer, overlay);
    gst_buffer_add_custom_meta(buffer, "TestPlainMeta");
    gst_buffer_add_custom_meta(buffer, "TestMemoryMeta");
}

static void test_metas(void)
{
    gst_meta_register_custom("TestPlainMeta", (const char *[]){NULL}, NULL, NULL, NULL);
    gst_meta_register_custom("TestMemoryMeta", (const char *[]){GST_META_TAG_MEMORY_STR, NULL},
                             NULL, NULL, NULL);
    g_autoptr(Rig) rig = rig_new("");
    /* One at a time, so that the pool's buffer is used again and an old meta would show. */
    for (int i = 0; i < 3; i++) {
        GstBuffer *buffer = rig_frame(rig, i);
        add_metas(buffer, i);
        gst_harness_push(rig->harness, buffer);
        rig_play(rig, "drain");

        g_autoptr(GstBuffer) output = gst_harness_pull(rig->harness);
        GstVideoRegionOfInterestMeta *region = gst_buffer_get_video_region_of_interest_meta(output);
        g_assert_cmpuint(gst_buffer_get_n_meta(output, region->meta.info->api), ==, 1);
        g_assert_cmpuint(region->x, ==, i);
        g_assert_nonnull(gst_video_region_of_interest_meta_get_param(region, "detection"));
        g_assert_cmpuint(gst_buffer_get_reference_timestamp_meta(output, NULL)->timestamp, ==, i);
        g_assert_cmpuint(gst_buffer_get_video_time_code_meta(output)->tc.frames, ==, i);
        g_assert_nonnull(gst_buffer_get_video_caption_meta(output));
        g_assert_nonnull(gst_buffer_get_video_afd_meta(output));
        g_assert_nonnull(gst_buffer_get_video_overlay_composition_meta(output));
        g_assert_nonnull(gst_buffer_get_custom_meta(output, "TestPlainMeta"));
        g_assert_null(gst_buffer_get_custom_meta(output, "TestMemoryMeta"));
    }
}

int main(int argc, char **argv)
{
    tests_init(&argc, &argv);
    g_test_add_data_func("/buffers/padded/1x1", VIDEO(I420, 1, 1), test_padded_strides);
    g_test_add_data_func("/buffers/padded/17x9", VIDEO(I420, 17, 9), test_padded_strides);
    g_test_add_data_func("/buffers/padded/481x321", VIDEO(I420, 481, 321), test_padded_strides);
    g_test_add_data_func("/buffers/padded/1080p", VIDEO(I420, 1920, 1080), test_padded_strides);
    g_test_add_func("/buffers/default-layout-without-meta", test_default_layout_without_meta);
    g_test_add_func("/buffers/meta-larger-than-caps", test_meta_larger_than_caps);
    g_test_add_func("/buffers/short-frame", test_short_frame);
    g_test_add_func("/buffers/input-is-released-at-once", test_input_is_released_at_once);
    g_test_add_func("/buffers/answer-to-upstream", test_answer_to_upstream);
    g_test_add_func("/buffers/pool-is-renewed", test_pool_is_renewed);
    g_test_add_func("/buffers/pool-in-use-is-left-alone", test_pool_in_use_is_left_alone);
    g_test_add_func("/buffers/flush-while-waiting", test_flush_while_waiting_for_a_buffer);
    g_test_add_func("/buffers/times-and-flags", test_times_and_flags);
    g_test_add_func("/buffers/metas", test_metas);
    return tests_run();
}
