#include "video/evidence.h"

#include "dsp/pixel.h"
#include "nn/pool.h"
#include "video/blend.h"

#include <stdalign.h>
#include <stdatomic.h>

#define TILE_WIDTH 32
#define TILE_HEIGHT 16
#define SPAN 512         /* pixels of a strip of tiles that are looked at together */
#define ENOUGH_STRIPS 10 /* a higher picture is sampled */

#define SPIKE_NOISE 3 /* steps of luma */
#define SPIKES_NEEDED 4
#define SPIKE_MAJORITY 3 /* times as many one way as the other */

#define REMOVAL_NOISE 3

/* The video model's plane of logits that rain is falling, one for each column of a row of cells. */
#define FALLING_PLANE 3
#define FALLING_SURE (FEATURES_ZERO + 3 * FEATURES_ONE / 4) /* a logit of 3: odds of 20 to 1 */
#define FALLING_NEEDED 8                                    /* in a tile */

typedef struct Survey Survey;
typedef void (*Inspect)(Survey *survey, Rect area);

struct Survey {
    const Alignment *alignment;
    const Network *network;
    Inspect inspect;
    const Plane *luma;
    int strip_pitch;
    atomic_int tiles, pixels, rainy_tiles, dark_tiles, removed;
};

static void survey_strip(void *context, int strip, G_GNUC_UNUSED int worker)
{
    Survey *survey = context;
    Rect area = {.y = strip * survey->strip_pitch};
    area.height = MIN(TILE_HEIGHT, survey->luma->height - area.y);
    for (; area.x < survey->luma->width; area.x += SPAN) {
        area.width = MIN(SPAN, survey->luma->width - area.x);
        survey->inspect(survey, area);
        survey->tiles += (area.width + TILE_WIDTH - 1) / TILE_WIDTH;
        survey->pixels += area.width * area.height;
    }
}

static void survey_run(Survey *survey, int n_threads)
{
    survey->luma = survey->alignment->picture->pyramid.levels;
    int height = survey->luma->height;
    survey->strip_pitch = TILE_HEIGHT * MAX(height / TILE_HEIGHT / ENOUGH_STRIPS, 1);
    pool_run(survey_strip, survey, (height + survey->strip_pitch - 1) / survey->strip_pitch,
             n_threads);
}

static int sum_tile(const uint8_t *columns)
{
    int sum = 0;
    for (int x = 0; x < TILE_WIDTH; x++)
        sum += columns[x];
    return sum;
}

/* Compares with inputs, since our own output can only be darker. */
static void inspect_spikes(Survey *survey, Rect area)
{
    const Alignment *alignment = survey->alignment;
    alignas(64) uint8_t aligned[2][TILE_HEIGHT][SPAN], bright[SPAN] = {0}, dark[SPAN] = {0};
    for (int i = 0; i < 2; i++)
        alignment_warp(alignment, i,
                       picture_luma(alignment->references[i].unfiltered, alignment->scale), 0, 0,
                       area, aligned[i][0], SPAN);
    for (int row = 0; row < area.height; row++)
        pixel_count_spikes(bright, dark, plane_at(survey->luma, area.x, area.y + row),
                           aligned[0][row], aligned[1][row], SPIKE_NOISE, area.width);

    for (int x = 0; x < area.width; x += TILE_WIDTH) {
        int up = sum_tile(bright + x), down = sum_tile(dark + x);
        /* A lamp's flicker fills the tile. */
        if (MAX(up, down) > TILE_WIDTH * TILE_HEIGHT / 2)
            continue;
        if (up >= SPIKES_NEEDED + SPIKE_MAJORITY * down)
            survey->rainy_tiles++;
        else if (down >= SPIKES_NEEDED + SPIKE_MAJORITY * up)
            survey->dark_tiles++;
    }
}

/* One tile does not count, since in a small picture any ball would be a large share. */
static double share(const Survey *survey, int tiles)
{
    return (double)MAX(tiles - 1, 0) / survey->tiles;
}

Spikes evidence_of_spikes(const Alignment *alignment, int n_threads)
{
    Survey survey = {.alignment = alignment, .inspect = inspect_spikes};
    survey_run(&survey, n_threads);
    return (Spikes){share(&survey, survey.rainy_tiles), share(&survey, survey.dark_tiles)};
}

static int count_falling(const Network *network, Rect tile)
{
    int count = 0;
    for (int y = tile.y; y < tile.y + tile.height; y += FEATURES_CELL) {
        const uint8_t *logits = cells_row(network->output, FALLING_PLANE, y) + tile.x;
        for (int x = 0; x < tile.width; x++)
            count += logits[x] >= FALLING_SURE;
    }
    return count;
}

static void inspect_removal(Survey *survey, Rect area)
{
    const Network *network = survey->network;
    const Plane *luma = survey->luma;
    alignas(64) uint8_t clean[TILE_HEIGHT][SPAN];
    for (int row = 0; row < area.height; row++)
        blend_preview_row(clean[row], network, survey->alignment, area.x, area.y + row, area.width);

    const uint8_t *wanted = network->wanted + area.y / WINDOW_PIXELS * network->window_columns;
    for (int x = 0; x < area.width; x += TILE_WIDTH) {
        if (!wanted[(area.x + x) / WINDOW_PIXELS])
            continue;
        Rect tile = {area.x + x, area.y, MIN(TILE_WIDTH, area.width - x), area.height};
        uint32_t removed = 0;
        pixel_sum_changes(&removed, plane_at(luma, tile.x, tile.y), luma->stride, &clean[0][x],
                          SPAN, REMOVAL_NOISE, tile.width, tile.height);
        survey->removed += (int)removed;
        survey->rainy_tiles += count_falling(network, tile) >= FALLING_NEEDED;
    }
}

Removal evidence_of_removal(const Alignment *alignment, const Network *network, int n_threads)
{
    Survey survey = {.alignment = alignment, .network = network, .inspect = inspect_removal};
    survey_run(&survey, n_threads);
    return (Removal){share(&survey, survey.rainy_tiles), (double)survey.removed / survey.pixels};
}
