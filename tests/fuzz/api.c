/* Drives a filter with any size, format, strides, settings and order of calls. */
#include "../library/clip.h"
#include "video/format.h"

#include <string.h>

#define MAX_PIXELS (96 * 96)
#define MAX_CALLS 32

typedef struct {
    const uint8_t *next, *end;
} Bytes;

static int take(Bytes *bytes)
{
    return bytes->next < bytes->end ? *bytes->next++ : 0;
}

/* Mostly small, now and then at or past a limit. */
static int take_size(Bytes *bytes)
{
    static const int extremes[] = {-1, DERAIN_MAX_SIZE - 1, DERAIN_MAX_SIZE, DERAIN_MAX_SIZE + 1,
                                   G_MAXINT};
    int size = take(bytes);
    return size < 251 ? size : extremes[size - 251];
}

static DerainModel *take_model(Bytes *bytes)
{
    static const char *const names[] = {NULL, "references", "darken", "halve-red"};
    const char *name = names[take(bytes) % G_N_ELEMENTS(names)];
    return name ? settings_with_model(name).model : NULL;
}

/* Each range is one wider than is allowed. */
static void configure(DerainFilter *filter, Bytes *bytes)
{
    DerainSettings settings;
    settings.network = take(bytes) % 3;
    settings.model = take_model(bytes);
    settings.stages = take(bytes) % (DERAIN_MAX_STAGES + 2);
    settings.detail_recovery = take(bytes) & 1;
    settings.strength = 1 - take(bytes) / 254.0;
    settings.lookahead = take(bytes) % 3;
    settings.view = take(bytes) % 5;
    settings.n_threads = take(bytes) % 5 - 1;
    settings.half_size = take(bytes) & 1;
    g_autoptr(GError) error = NULL;
    bool accepted = derain_filter_configure(filter, &settings, &error);
    g_assert_true(accepted == !error);
}

static void push(DerainFilter *filter, const DerainVideoInfo *info, Bytes *bytes)
{
    g_autoptr(Buffer) buffer = buffer_new(info, (int8_t)take(bytes));
    int landscape = take(bytes) / 64, x = take(bytes), y = take(bytes), rain = take(bytes);
    g_autoptr(Scene) scene = scene_new(info->width, info->height, landscape, x / 4.0, y / 4.0);
    scene_add_rain(scene, (Rain){rain / 8.0, 1, 1}, rain);
    scene_add_noise(scene, MAX(take(bytes) - 128, 0) * 2, rain);
    buffer_paint(buffer, scene);

    /* A damaged decoder can set bits that a 10-bit format leaves unused. */
    memset(buffer->frame.data[0], take(bytes),
           format_row_bytes(format_get(info->format), 0, info->width));
    buffer->frame.flags = take(bytes);
    derain_filter_push(filter, &buffer->frame);
}

static bool pull(DerainFilter *filter, const DerainVideoInfo *info, Bytes *bytes)
{
    int padding = (int8_t)take(bytes);
    g_autoptr(Buffer) buffer = buffer_new(info, padding);
    bool ready = derain_filter_ready(filter);
    DerainReport report = {0};
    derain_filter_set_time_limit(filter, padding == 2 ? 1e-9 : padding == 3 ? 1e-4 : 0);
    g_assert_true(derain_filter_pull(filter, padding == 1 ? NULL : &buffer->frame, &report) ==
                  ready);
    g_assert_true(report.rain_level >= 0 && report.rain_level <= 1);
    return ready;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes bytes = {data, data + size};
    DerainVideoInfo info;
    info.format = take(&bytes) % (DERAIN_FORMAT_COUNT + 1);
    info.width = take_size(&bytes);
    info.height = take_size(&bytes);
    info.full_range = take(&bytes) & 1;
    DerainFilter *filter = derain_filter_new(&info, NULL);
    if (!filter)
        return 0;

    int queued = 0, n_calls = info.width * info.height <= MAX_PIXELS ? MAX_CALLS : 0;
    for (; n_calls > 0 && bytes.next < bytes.end; n_calls--) {
        switch (take(&bytes) % 8) {
        case 0:
            configure(filter, &bytes);
            break;
        case 1:
            derain_filter_drain(filter);
            break;
        case 2:
            derain_filter_flush(filter);
            queued = 0;
            break;
        case 3:
        case 4:
            queued -= pull(filter, &info, &bytes);
            break;
        default:
            push(filter, &info, &bytes);
            queued++;
        }
    }
    derain_filter_drain(filter);
    while (queued && pull(filter, &info, &bytes))
        queued--;
    g_assert_true(queued == 0 && !derain_filter_ready(filter));
    derain_filter_free(filter);
    return 0;
}
