/* The filter's public calls: its settings and its queue of frames. */
#include "derain.h"

#include "video/format.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    GList link;
    DerainFrame frame;
    bool drained;
} Queued;

struct DerainFilter {
    DerainVideoInfo info;
    DerainSettings settings;
    pthread_mutex_t lock;
    GQueue queue, spare;
};

DerainFilter *derain_filter_new(const DerainVideoInfo *info, GError **error)
{
    if ((unsigned)info->format >= DERAIN_FORMAT_COUNT) {
        g_set_error(error, DERAIN_ERROR, DERAIN_ERROR_ARGUMENT, "unknown pixel format %d",
                    info->format);
        return NULL;
    }
    if (MIN(info->width, info->height) < 1 || MAX(info->width, info->height) > DERAIN_MAX_SIZE) {
        g_set_error(error, DERAIN_ERROR, DERAIN_ERROR_ARGUMENT,
                    "frames of %dx%d are outside the limits of 1x1 to %dx%d", info->width,
                    info->height, DERAIN_MAX_SIZE, DERAIN_MAX_SIZE);
        return NULL;
    }
    DerainFilter *filter = g_new0(DerainFilter, 1);
    filter->info = *info;
    filter->settings = DERAIN_SETTINGS_DEFAULT;
    pthread_mutex_init(&filter->lock, NULL);
    return filter;
}

void derain_filter_free(DerainFilter *filter)
{
    if (!filter)
        return;
    derain_filter_flush(filter);
    for (GList *link; (link = g_queue_pop_head_link(&filter->spare));) {
        Queued *queued = link->data;
        for (int p = 0; p < 3; p++)
            g_free(queued->frame.data[p]);
        g_free(queued);
    }
    pthread_mutex_destroy(&filter->lock);
    g_free(filter);
}

bool derain_filter_configure(DerainFilter *filter, const DerainSettings *settings,
                             G_GNUC_UNUSED GError **error)
{
    pthread_mutex_lock(&filter->lock);
    filter->settings = *settings;
    pthread_mutex_unlock(&filter->lock);
    return true;
}

static void copy_frame(const DerainVideoInfo *info, const DerainFrame *to, const DerainFrame *from)
{
    const Format *format = format_get(info->format);
    for (int p = 0; p < format_n_planes(format); p++)
        for (int y = 0; y < format_rows(format, p, info->height); y++)
            memcpy(to->data[p] + y * to->stride[p], from->data[p] + y * from->stride[p],
                   format_row_bytes(format, p, info->width));
}

void derain_filter_push(DerainFilter *filter, const DerainFrame *frame)
{
    pthread_mutex_lock(&filter->lock);
    GList *link = g_queue_pop_head_link(&filter->spare);
    pthread_mutex_unlock(&filter->lock);

    Queued *queued = link ? link->data : g_new0(Queued, 1);
    const Format *format = format_get(filter->info.format);
    for (int p = 0; !link && p < format_n_planes(format); p++) {
        queued->frame.stride[p] = format_row_bytes(format, p, filter->info.width);
        queued->frame.data[p] =
            g_malloc(queued->frame.stride[p] * format_rows(format, p, filter->info.height));
    }
    queued->link.data = queued;
    queued->drained = false;
    copy_frame(&filter->info, &queued->frame, frame);

    pthread_mutex_lock(&filter->lock);
    g_queue_push_tail_link(&filter->queue, &queued->link);
    pthread_mutex_unlock(&filter->lock);
}

void derain_filter_drain(DerainFilter *filter)
{
    pthread_mutex_lock(&filter->lock);
    Queued *last = g_queue_peek_tail(&filter->queue);
    if (last)
        last->drained = true;
    pthread_mutex_unlock(&filter->lock);
}

bool derain_filter_ready(DerainFilter *filter)
{
    pthread_mutex_lock(&filter->lock);
    const Queued *first = g_queue_peek_head(&filter->queue);
    bool ready = first && (first->drained || first->link.next || !filter->settings.lookahead);
    pthread_mutex_unlock(&filter->lock);
    return ready;
}

bool derain_filter_pull(DerainFilter *filter, const DerainFrame *frame, DerainReport *report)
{
    if (!derain_filter_ready(filter))
        return false;
    pthread_mutex_lock(&filter->lock);
    Queued *queued = g_queue_pop_head_link(&filter->queue)->data;
    pthread_mutex_unlock(&filter->lock);

    if (frame)
        copy_frame(&filter->info, frame, &queued->frame);
    if (report)
        *report = (DerainReport){0};

    pthread_mutex_lock(&filter->lock);
    g_queue_push_head_link(&filter->spare, &queued->link);
    pthread_mutex_unlock(&filter->lock);
    return true;
}

void derain_filter_flush(DerainFilter *filter)
{
    for (GList *link; (link = g_queue_pop_head_link(&filter->queue));)
        g_queue_push_head_link(&filter->spare, link);
}
