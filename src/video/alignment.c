#include "video/alignment.h"

#include "dsp/pixel.h"
#include "nn/pool.h"
#include "video/warp.h"

#include <stdlib.h>

#define SAMPLES_ACROSS 48
#define SAMPLES_DOWN 32

/* In steps of luma. A mismatch is what three quarters of the differences stay under. */
#define EXPOSURE_STEP 6
#define WORST_MISMATCH 40
#define MISMATCH_GROWTH 3 /* times the best reference's, now or a frame ago */
#define MISMATCH_MARGIN 2

/* A window may hold rain if pixels outshine both references by this sum, beyond the noise. */
#define CANDIDATE_NOISE 2
#define CANDIDATE_SUM 16

#define WINDOWS_PER_JOB 4

void alignment_clear(Alignment *alignment)
{
    for (int i = 0; i < 2; i++) {
        motion_field_clear(&alignment->fields[i]);
        plane_clear(&alignment->aligned[i]);
    }
}

static void resize(Alignment *alignment, int width, int height)
{
    if (alignment->aligned[0].width == width && alignment->aligned[0].height == height)
        return;
    alignment_clear(alignment);
    for (int i = 0; i < 2; i++) {
        motion_field_init(&alignment->fields[i], width, height);
        plane_init(&alignment->aligned[i], width, height);
    }
}

typedef struct {
    int shift; /* of the median difference */
    int mismatch;
} Fit;

static int quantile(const int *histogram, int rank)
{
    int value = 0;
    while ((rank -= histogram[value]) >= 0)
        value++;
    return value;
}

/* Compares a lattice of pixels. Quantiles pass over the rain and over things that move. */
static Fit measure_fit(const Plane *luma, const Plane *reference, const MotionGrid *coarse)
{
    int differences[511] = {0}, distances[256] = {0};
    for (int j = 0; j < SAMPLES_DOWN; j++) {
        int y = luma->height * (2 * j + 1) / (2 * SAMPLES_DOWN);
        const MotionVector *vectors =
            coarse->vectors + (y + MOTION_STEP) / (2 * MOTION_STEP) * coarse->columns;
        for (int i = 0; i < SAMPLES_ACROSS; i++) {
            int x = luma->width * (2 * i + 1) / (2 * SAMPLES_ACROSS);
            MotionVector vector = vectors[(x + MOTION_STEP) / (2 * MOTION_STEP)];
            int from_x = CLAMP(x + ((vector.x + 4) >> 3), 0, luma->width - 1);
            int from_y = CLAMP(y + ((vector.y + 4) >> 3), 0, luma->height - 1);
            int difference = *plane_at(luma, x, y) - *plane_at(reference, from_x, from_y);
            differences[difference + 255]++;
            distances[abs(difference)]++;
        }
    }
    int count = SAMPLES_ACROSS * SAMPLES_DOWN;
    return (Fit){abs(quantile(differences, count / 2) - 255),
                 quantile(distances, count * 3 / 4) + 1};
}

typedef struct {
    Alignment *alignment;
    Fit fits[2];
} CoarseSearch;

static void search_coarse(void *context, int job, G_GNUC_UNUSED int worker)
{
    CoarseSearch *search = context;
    const Alignment *alignment = search->alignment;
    const Reference *reference = &alignment->references[job];
    const MotionPyramid *here = &alignment->picture->pyramid;
    const MotionPyramid *there = picture_pyramid(reference->picture, alignment->scale);
    motion_search_coarse(reference->field, here, there);
    /* In a downpour our output is darker all over, which would pass for an exposure step. */
    const Plane *unfiltered = picture_luma(reference->unfiltered, alignment->scale);
    search->fits[job] = measure_fit(here->levels, unfiltered, &reference->field->levels[1]);
}

bool alignment_begin(Alignment *alignment, Picture *picture, const Reference candidates[2],
                     FeaturesSides sides, int scale, int n_threads)
{
    const Plane *luma = picture_pyramid(picture, scale)->levels;
    resize(alignment, luma->width, luma->height);
    alignment->scale = scale;
    alignment->picture = picture;
    alignment->refined = false;

    Reference *references = alignment->references;
    int count = 0;
    for (int i = 0; i < 2; i++) {
        if (!candidates[i].picture)
            continue;
        references[count] = candidates[i];
        references[count].field = &alignment->fields[count];
        references[count].aligned = &alignment->aligned[count];
        count++;
    }
    CoarseSearch search = {.alignment = alignment};
    pool_run(search_coarse, &search, count, n_threads);

    int best = WORST_MISMATCH;
    for (int i = 0; i < count; i++)
        best = MIN(best, search.fits[i].mismatch);
    int usual = alignment->usual_mismatch ? MIN(best, alignment->usual_mismatch) : best;
    int limit = MIN(MISMATCH_GROWTH * usual + MISMATCH_MARGIN, WORST_MISMATCH);
    alignment->usual_mismatch = best;

    int usable = 0;
    for (int i = 0; i < count; i++)
        if (search.fits[i].shift < EXPOSURE_STEP && search.fits[i].mismatch <= limit)
            references[usable++] = references[i];
    if (usable == 1)
        references[1] = references[0];
    alignment->sides = usable == 2 ? sides : FEATURES_SINGLE;
    return usable > 0;
}

static int count_references(const Alignment *alignment)
{
    return alignment->sides == FEATURES_SINGLE ? 1 : 2;
}

static void search_band(void *context, int job, G_GNUC_UNUSED int worker)
{
    const Alignment *alignment = context;
    int count = count_references(alignment);
    const Reference *reference = &alignment->references[job % count];
    motion_search_band(reference->field, &alignment->picture->pyramid, &reference->picture->pyramid,
                       job / count);
}

void alignment_warp(const Alignment *alignment, int reference, const Plane *plane, int scale_x,
                    int scale_y, Rect area, uint8_t *out, ptrdiff_t stride)
{
    const MotionField *field = alignment->references[reference].field;
    if (alignment->refined)
        warp(out, stride, area, plane, field, scale_x, scale_y);
    else
        warp(out, stride, area, plane, &(MotionField){{field->levels[1]}}, scale_x + 1,
             scale_y + 1);
}

typedef struct {
    const Alignment *alignment;
    const Network *network;
    int jobs_across;
} Feed;

static void feed_windows(void *context, int job, G_GNUC_UNUSED int worker)
{
    const Feed *feed = context;
    const Alignment *alignment = feed->alignment;
    const Network *network = feed->network;
    const Plane *luma = alignment->picture->pyramid.levels;
    int row = job / feed->jobs_across, column = job % feed->jobs_across * WINDOWS_PER_JOB;
    Rect area = {.x = column * WINDOW_PIXELS, .y = row * WINDOW_PIXELS};
    area.width = MIN(WINDOWS_PER_JOB * WINDOW_PIXELS, network->width - area.x);
    area.height = MIN(WINDOW_PIXELS, network->height - area.y);

    FeaturesReference aligned[2];
    for (int i = 0; i < 2; i++) {
        const Reference *reference = &alignment->references[i];
        uint8_t *out = plane_at(reference->aligned, area.x, area.y);
        aligned[i] = (FeaturesReference){out, reference->aligned->stride, reference->field};
        if (i < count_references(alignment))
            alignment_warp(alignment, i, reference->picture->pyramid.levels, 0, 0, area, out,
                           aligned[i].stride);
    }
    features_write(network->input, area, luma, aligned, alignment->sides);

    for (int x = 0; x < area.width; x += WINDOW_PIXELS) {
        uint32_t excess = 0;
        pixel_sum_excess(&excess, plane_at(luma, area.x + x, area.y), luma->stride,
                         aligned[0].aligned + x, aligned[0].stride, aligned[1].aligned + x,
                         aligned[1].stride, CANDIDATE_NOISE, MIN(WINDOW_PIXELS, area.width - x),
                         area.height);
        network->wanted[row * network->window_columns + column++] = excess >= CANDIDATE_SUM;
    }
}

void alignment_feed(Alignment *alignment, const Network *network, int n_threads)
{
    pool_run(search_band, alignment,
             count_references(alignment) * motion_field_bands(&alignment->fields[0]), n_threads);
    alignment->refined = true;

    Feed feed = {alignment, network,
                 (network->window_columns + WINDOWS_PER_JOB - 1) / WINDOWS_PER_JOB};
    pool_run(feed_windows, &feed, feed.jobs_across * network->window_rows, n_threads);
}
