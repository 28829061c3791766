/* The filter's public calls: its settings and its queue of frames. */
#include "derain.h"

#include "dsp/pixel.h"
#include "nn/pool.h"
#include "video/packing.h"
#include "video/stopwatch.h"
#include "video/track.h"

#include <math.h>
#include <pthread.h>

#define MIN_INTERLACED_HEIGHT 4 /* below it, a field would have no chroma */
/* A stream that mixes both kinds of frame is split throughout, so that its history holds. */
#define FIELDS_LINGER_FRAMES 8

typedef struct {
    GList link;
    int n_fields;
    Picture *pictures[2];
    DerainFrame original;
    bool discont, drained;
    double copy_time;
} Queued;

struct DerainFilter {
    DerainVideoInfo info;
    Track tracks[3]; /* whole frames, top fields and bottom fields */

    pthread_mutex_t lock;
    GQueue queue, spare;
    DerainSettings settings; /* the pulling thread may read them without the lock */

    int frames_to_split; /* the pushing thread's */

    gint64 time_limit; /* in microseconds; 0 is none */
    Weather weather;
    int last_n_fields; /* 0 before the first frame */
};

static bool check_range(const char *name, double value, int low, int high, GError **error)
{
    if (value >= low && value <= high)
        return true;
    g_set_error(error, DERAIN_ERROR, DERAIN_ERROR_ARGUMENT, "%s is %g, but must be from %d to %d",
                name, value, low, high);
    return false;
}

DerainFilter *derain_filter_new(const DerainVideoInfo *info, GError **error)
{
    if (!check_range("the pixel format", info->format, 0, DERAIN_FORMAT_COUNT - 1, error) ||
        !check_range("the width", info->width, 1, DERAIN_MAX_SIZE, error) ||
        !check_range("the height", info->height, 1, DERAIN_MAX_SIZE, error))
        return NULL;
    pixel_init();

    DerainFilter *filter = g_new0(DerainFilter, 1);
    filter->info = *info;
    filter->settings = DERAIN_SETTINGS_DEFAULT;
    pthread_mutex_init(&filter->lock, NULL);
    track_init(&filter->tracks[0], layout_of(info, 0, 1));
    for (int field = 0; field < 2; field++)
        track_init(&filter->tracks[1 + field], layout_of(info, field, 2));
    return filter;
}

void derain_filter_free(DerainFilter *filter)
{
    if (!filter)
        return;
    derain_filter_flush(filter);
    for (GList *link; (link = g_queue_pop_head_link(&filter->spare));) {
        Queued *queued = link->data;
        original_clear(&queued->original);
        g_free(queued);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(filter->tracks); i++)
        track_clear(&filter->tracks[i]);
    derain_model_unref(filter->settings.model);
    pthread_mutex_destroy(&filter->lock);
    g_free(filter);
}

bool derain_filter_configure(DerainFilter *filter, const DerainSettings *settings, GError **error)
{
    if (!check_range("network", settings->network, 0, DERAIN_NETWORK_FULL, error) ||
        !check_range("stages", settings->stages, 0, DERAIN_MAX_STAGES, error) ||
        !check_range("strength", settings->strength, 0, 1, error) ||
        !check_range("lookahead", settings->lookahead, 0, 1, error) ||
        !check_range("view", settings->view, 0, DERAIN_VIEW_ATTENTION, error) ||
        !check_range("n_threads", settings->n_threads, 0, G_MAXINT, error) ||
        !track_prepare(&filter->tracks[0], settings, error))
        return false;

    DerainModel *old_model = filter->settings.model;
    if (settings->model)
        derain_model_ref(settings->model);
    pthread_mutex_lock(&filter->lock);
    filter->settings = *settings;
    pthread_mutex_unlock(&filter->lock);
    derain_model_unref(old_model);
    return true;
}

void derain_filter_set_time_limit(DerainFilter *filter, double seconds)
{
    filter->time_limit = seconds > 0 ? (gint64)ceil(MIN(seconds, G_MAXINT) * G_USEC_PER_SEC) : 0;
}

static Track *track_of(DerainFilter *filter, int n_fields, int field)
{
    return &filter->tracks[n_fields - 1 + field];
}

typedef struct {
    const DerainFrame *frame;
    const Queued *queued;
} Push;

static void push_band(void *context, int job, G_GNUC_UNUSED int worker)
{
    const Push *push = context;
    const Picture *picture = push->queued->pictures[job % push->queued->n_fields];
    int band = job / push->queued->n_fields;
    if (band < layout_bands(picture->layout)) {
        unpack_band(picture, &push->queued->original, push->frame, band);
        picture_finish_band(picture, band);
    }
}

void derain_filter_push(DerainFilter *filter, const DerainFrame *frame)
{
    Stopwatch watch = stopwatch_start();
    pthread_mutex_lock(&filter->lock);
    GList *link = g_queue_pop_head_link(&filter->spare);
    int n_threads = filter->settings.n_threads;
    pthread_mutex_unlock(&filter->lock);

    Queued *queued = link ? link->data : g_new0(Queued, 1);
    if (!link) {
        queued->link.data = queued;
        original_init(&queued->original, &filter->info);
    }
    if ((frame->flags & DERAIN_FRAME_INTERLACED) && filter->info.height >= MIN_INTERLACED_HEIGHT)
        filter->frames_to_split = FIELDS_LINGER_FRAMES;
    else if (filter->frames_to_split)
        filter->frames_to_split--;
    queued->n_fields = filter->frames_to_split ? 2 : 1;
    queued->discont = frame->flags & DERAIN_FRAME_DISCONT;
    queued->drained = false;
    for (int field = 0; field < queued->n_fields; field++)
        queued->pictures[field] =
            picture_acquire(&track_of(filter, queued->n_fields, field)->store, false);
    pool_run(push_band, &(Push){frame, queued},
             queued->n_fields * layout_bands(queued->pictures[0]->layout), n_threads);
    queued->copy_time = stopwatch_lap(&watch);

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

static bool is_ready_locked(DerainFilter *filter)
{
    const Queued *first = g_queue_peek_head(&filter->queue);
    return first && (first->drained || first->link.next || !filter->settings.lookahead);
}

bool derain_filter_ready(DerainFilter *filter)
{
    pthread_mutex_lock(&filter->lock);
    bool ready = is_ready_locked(filter);
    pthread_mutex_unlock(&filter->lock);
    return ready;
}

static void recycle(DerainFilter *filter, Queued *queued)
{
    for (int field = 0; field < queued->n_fields; field++)
        picture_replace(&queued->pictures[field], NULL);
    pthread_mutex_lock(&filter->lock);
    g_queue_push_head_link(&filter->spare, &queued->link);
    pthread_mutex_unlock(&filter->lock);
}

static void forget(DerainFilter *filter)
{
    for (size_t i = 0; i < G_N_ELEMENTS(filter->tracks); i++)
        track_forget(&filter->tracks[i]);
}

bool derain_filter_pull(DerainFilter *filter, const DerainFrame *frame, DerainReport *report)
{
    pthread_mutex_lock(&filter->lock);
    Queued *queued = is_ready_locked(filter) ? g_queue_pop_head_link(&filter->queue)->data : NULL;
    const Queued *next = g_queue_peek_head(&filter->queue);
    pthread_mutex_unlock(&filter->lock);
    if (!queued)
        return false;

    if (queued->drained || !filter->settings.lookahead)
        next = NULL;
    bool alone = !next && !filter->last_n_fields;
    if (next && (next->discont || next->n_fields != queued->n_fields))
        next = NULL;
    if (queued->discont || queued->n_fields != filter->last_n_fields)
        forget(filter);
    filter->last_n_fields = queued->n_fields;

    DerainReport outcome = {.times.copies = queued->copy_time};
    gint64 deadline = filter->time_limit ? g_get_monotonic_time() + filter->time_limit : 0;
    for (int field = 0; frame && field < queued->n_fields; field++) {
        TrackJob job = {
            .output = {.settings = &filter->settings,
                       .input = queued->pictures[field],
                       .original = &queued->original,
                       .frame = frame},
            .next = next ? next->pictures[field] : NULL,
            .alone = alone,
            .budget = {filter->settings.n_threads, deadline},
            .weather = &filter->weather,
            .report = &outcome,
        };
        track_filter(track_of(filter, queued->n_fields, field), &job);
    }
    outcome.rain_level = filter->weather.level;
    outcome.raining = filter->weather.raining;
    if (report)
        *report = outcome;
    recycle(filter, queued);
    return true;
}

void derain_filter_flush(DerainFilter *filter)
{
    for (GList *link; (link = g_queue_pop_head_link(&filter->queue));)
        recycle(filter, link->data);
    forget(filter);
    filter->frames_to_split = filter->last_n_fields = 0;
    filter->weather = (Weather){0};
}
