/* Output buffers: from downstream's pool if it offers one that works, else from our own. */
#include "gstderain.h"

static bool start_pool(GstBufferPool *pool, GstQuery *query, const Stream *stream, guint size,
                       guint min, guint max)
{
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, stream->caps, size, min, max);
    if (gst_query_get_n_allocation_params(query) > 0) {
        g_autoptr(GstAllocator) allocator = NULL;
        GstAllocationParams params;
        gst_query_parse_nth_allocation_param(query, 0, &allocator, &params);
        gst_buffer_pool_config_set_allocator(config, allocator, &params);
    }
    /* Without this option a pool keeps to the default layout. */
    if (gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL))
        gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);

    if (!gst_buffer_pool_set_config(pool, config)) {
        /* The pool may have proposed changes. One that is in use refuses these too. */
        config = gst_buffer_pool_get_config(pool);
        if (gst_buffer_pool_is_active(pool) ||
            !gst_buffer_pool_config_validate_params(config, stream->caps, size, min, max)) {
            gst_structure_free(config);
            return false;
        }
        if (!gst_buffer_pool_set_config(pool, config))
            return false;
    }
    return gst_buffer_pool_set_active(pool, TRUE);
}

static GstBufferPool *choose_pool(GstDerain *self, const Stream *stream)
{
    g_autoptr(GstQuery) query = gst_query_new_allocation(stream->caps, TRUE);
    if (!gst_pad_peer_query(self->srcpad, query) && GST_PAD_IS_FLUSHING(self->srcpad))
        return NULL;

    GstBufferPool *pool = NULL;
    guint size = 0, min = 0, max = 0;
    if (gst_query_get_n_allocation_pools(query) > 0)
        gst_query_parse_nth_allocation_pool(query, 0, &pool, &size, &min, &max);
    size = MAX(size, stream->info.size);
    if (pool && start_pool(pool, query, stream, size, min, max))
        return pool;
    gst_clear_object(&pool);

    pool = gst_video_buffer_pool_new();
    if (!start_pool(pool, query, stream, size, min, 0))
        gst_clear_object(&pool);
    return pool;
}

void allocation_release(GstDerain *self)
{
    g_mutex_lock(&self->queue.lock);
    g_autoptr(GstBufferPool) pool = g_steal_pointer(&self->pool);
    g_mutex_unlock(&self->queue.lock);

    if (pool)
        gst_buffer_pool_set_active(pool, FALSE);
    g_clear_pointer(&self->output.stream, stream_unref);
}

static GstFlowReturn renew_pool(GstDerain *self, Stream *stream)
{
    allocation_release(self); /* first, as downstream may offer the same pool again */
    GstBufferPool *pool = choose_pool(self, stream);
    if (!pool) {
        gst_pad_mark_reconfigure(self->srcpad);
        return GST_PAD_IS_FLUSHING(self->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }
    GST_DEBUG_OBJECT(self, "using %" GST_PTR_FORMAT, pool);
    self->output.stream = stream_ref(stream);

    g_mutex_lock(&self->queue.lock);
    self->pool = pool;
    GstFlowReturn flow = self->queue.flow; /* a flush may have come too early to reach the pool */
    g_mutex_unlock(&self->queue.lock);
    return flow;
}

GstFlowReturn allocation_acquire(GstDerain *self, Stream *stream, GstBuffer **buffer)
{
    if (gst_pad_check_reconfigure(self->srcpad) || stream != self->output.stream) {
        GstFlowReturn flow = renew_pool(self, stream);
        if (flow != GST_FLOW_OK)
            return flow;
    }
    return gst_buffer_pool_acquire_buffer(self->pool, buffer, NULL);
}
