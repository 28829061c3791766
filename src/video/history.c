#include "video/history.h"

#include "dsp/pixel.h"

#define CODEC_NOISE 2 /* steps of luma */
/* A repeat changes less than this share of what recent frames did, and little in any case. */
#define REPEAT_SHARE 16
#define REPEAT_PIXELS_PER_STEP 16
#define PASSES 8
#define SAMPLED_ROWS 4 /* one in this many is enough to tell how much a stream changes */

void history_forget(History *history)
{
    picture_replace(&history->input, NULL);
    picture_replace(&history->output, NULL);
    picture_replace(&history->earlier_input, NULL);
    *history = (History){0};
}

static uint32_t sum_changes(const Plane *a, const Plane *b, int first, int step)
{
    uint32_t sum = 0;
    if (first < a->height)
        pixel_sum_changes(&sum, plane_at(a, 0, first), a->stride * step, plane_at(b, 0, first),
                          b->stride * step, CODEC_NOISE, a->width,
                          (a->height - first + step - 1) / step);
    return sum;
}

static const Plane *small_luma(Picture *picture)
{
    return picture_luma(picture, picture->layout->scale);
}

void history_add(History *history, Picture *input, Picture *output)
{
    history->n_repeats = 0;
    picture_replace(&history->earlier_input, history->input);
    picture_replace(&history->input, input);
    picture_replace(&history->output, output);
}

void history_measure(History *history)
{
    if (!history->earlier_input || history->n_repeats > 0)
        return;
    history->changes[1] = history->changes[0];
    history->changes[0] =
        (uint64_t)SAMPLED_ROWS * sum_changes(small_luma(history->earlier_input),
                                             small_luma(history->input), 0, SAMPLED_ROWS);
}

bool history_is_repeat(const History *history, Picture *before, Picture *picture)
{
    const Plane *a = small_luma(before), *b = small_luma(picture);
    /* The smaller of two, since a cut says nothing about the frames after it. */
    uint64_t limit = MIN(MIN(history->changes[0], history->changes[1]) / REPEAT_SHARE,
                         (uint64_t)a->width * a->height / REPEAT_PIXELS_PER_STEP);
    /* Interleaved passes, of which a new picture seldom survives the first. */
    uint64_t sum = 0;
    for (int pass = 0; pass < PASSES && sum <= limit; pass++)
        sum += sum_changes(a, b, pass, PASSES);
    return sum <= limit;
}

void history_repeat_band(const void *context, const Picture *clean, int band)
{
    const Repeat *repeat = context;
    for (int p = 0; p < clean->layout->n_planes; p++) {
        Rows rows = layout_band_rows(clean->layout, p, band);
        for (int y = rows.first; y < rows.end; y++)
            pixel_repeat_change(
                plane_at(&clean->planes[p], 0, y), plane_at(&repeat->input->planes[p], 0, y),
                plane_at(&repeat->history->input->planes[p], 0, y),
                plane_at(&repeat->history->output->planes[p], 0, y), clean->planes[p].width);
    }
}
