#include "video/restraint.h"

#include "nn/pool.h"
#include "video/blend.h"

#include <stdalign.h>

#define SAMPLED_ROWS 4 /* one in this many */
#define MARGIN 4       /* steps of luma in a patch's mean; less would spare rain in a downpour */
#define WHOLE 64       /* a share that weakens nothing */

typedef struct {
    const Network *network;
    const Alignment *alignment;
} Restraint;

static int sum_row(const uint8_t *row, int width)
{
    int sum = 0;
    for (int x = 0; x < width; x++)
        sum += row[x];
    return sum;
}

static uint8_t *patch_shares(const Network *network, int row)
{
    return network->shares + CLAMP(row, 0, network->patch_rows - 1) * network->patch_columns;
}

static int allowed_share(const Restraint *restraint, Rect patch)
{
    const Alignment *alignment = restraint->alignment;
    int wet = 0, clean = 0, first = 0, second = 0, pixels = 0;
    for (int y = patch.y; y < patch.y + patch.height; y += SAMPLED_ROWS, pixels += patch.width) {
        alignas(PATCH_PIXELS) uint8_t row[PATCH_PIXELS];
        blend_preview_row(row, restraint->network, alignment, patch.x, y, patch.width);
        clean += sum_row(row, patch.width);
        wet += sum_row(plane_at(alignment->picture->pyramid.levels, patch.x, y), patch.width);
        first += sum_row(plane_at(alignment->references[0].aligned, patch.x, y), patch.width);
        second += sum_row(plane_at(alignment->references[1].aligned, patch.x, y), patch.width);
    }
    int allowed = MAX(wet - MIN(first, second), 0) + MARGIN * pixels;
    return wet - clean <= allowed ? WHOLE : WHOLE * allowed / (wet - clean);
}

static void measure_row(void *context, int row, G_GNUC_UNUSED int worker)
{
    const Restraint *restraint = context;
    const Network *network = restraint->network;
    uint8_t *shares = patch_shares(network, row);
    Rect patch = {.y = row * PATCH_PIXELS};
    patch.height = MIN(PATCH_PIXELS, network->height - patch.y);
    const uint8_t *wanted = network->wanted + patch.y / WINDOW_PIXELS * network->window_columns;
    for (; patch.x < network->width; patch.x += PATCH_PIXELS) {
        patch.width = MIN(PATCH_PIXELS, network->width - patch.x);
        *shares++ = wanted[patch.x / WINDOW_PIXELS] ? allowed_share(restraint, patch) : WHOLE;
    }
}

static uint8_t weakened(int code, int most, int share)
{
    return FEATURES_ZERO + MIN(code - FEATURES_ZERO, most) * share / WHOLE;
}

/* A square between the centres of four patches, across which their shares fade. */
static void weaken_square(const Network *network, int left, int top, const int corners[4])
{
    for (int y = MAX(top, 0); y < MIN(top + PATCH_PIXELS, network->height); y++) {
        uint8_t *planes[3];
        for (int p = 0; p < 3; p++)
            planes[p] = cells_row(network->output, p, y);
        int start = corners[0] * PATCH_PIXELS + (corners[2] - corners[0]) * (y - top);
        int end = corners[1] * PATCH_PIXELS + (corners[3] - corners[1]) * (y - top);
        for (int x = MAX(left, 0); x < MIN(left + PATCH_PIXELS, network->width); x++) {
            int share =
                (start * PATCH_PIXELS + (end - start) * (x - left)) / (PATCH_PIXELS * PATCH_PIXELS);
            for (int p = 0; p < 3; p++)
                planes[p][x] = weakened(planes[p][x], p < 2 ? FEATURES_ONE : INT8_MAX, share);
        }
    }
}

static void weaken_row(void *context, int row, G_GNUC_UNUSED int worker)
{
    const Network *network = ((const Restraint *)context)->network;
    const uint8_t *above = patch_shares(network, row - 1), *below = patch_shares(network, row);
    for (int column = 0; column <= network->patch_columns; column++) {
        int left = MAX(column - 1, 0), right = MIN(column, network->patch_columns - 1);
        const int corners[4] = {above[left], above[right], below[left], below[right]};
        if (corners[0] + corners[1] + corners[2] + corners[3] < 4 * WHOLE)
            weaken_square(network, column * PATCH_PIXELS - PATCH_PIXELS / 2,
                          row * PATCH_PIXELS - PATCH_PIXELS / 2, corners);
    }
}

void restrain(const Network *network, const Alignment *alignment, int n_threads)
{
    /* A fixed camera's references are well aligned, and in a downpour they start too bright. */
    if (alignment->references[0].field->levels[1].fixed_camera)
        return;
    Restraint restraint = {network, alignment};
    pool_run(measure_row, &restraint, network->patch_rows, n_threads);
    pool_run(weaken_row, &restraint, network->patch_rows + 1, n_threads);
}
