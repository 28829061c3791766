#include "video/output.h"

#include "dsp/pixel.h"
#include "nn/pool.h"
#include "video/packing.h"

#include <math.h>
#include <string.h>

#define FULL_STRENGTH 128

typedef struct {
    const Output *output;
    const BandFilter *filter;
    const Network *network;
    DerainView view;
    int strength;
    Picture *clean, *shown;
} Job;

int output_split_width(const Output *output)
{
    /* Even, so that no sample of chroma lies on both sides. */
    return output->settings->view == DERAIN_VIEW_SPLIT ? output->input->layout->width / 2 & ~1 : 0;
}

static void mix_band(const Job *job, int band)
{
    const Picture *input = job->output->input;
    const Layout *layout = input->layout;
    for (int p = 0; p < layout->n_planes; p++) {
        int split = output_split_width(job->output) >> (p ? layout->chroma_shift_x : 0);
        Rows rows = layout_band_rows(layout, p, band);
        for (int y = rows.first; y < rows.end; y++) {
            const uint8_t *before = plane_at(&input->planes[p], 0, y);
            uint8_t *shown = plane_at(&job->shown->planes[p], 0, y);
            memcpy(shown, before, split);
            pixel_mix(shown + split, before + split, plane_at(&job->clean->planes[p], split, y),
                      job->strength, input->planes[p].width - split);
        }
    }
}

static void show_rain_row(const Job *job, uint8_t *row, int y)
{
    const Picture *input = job->output->input;
    uint8_t after[DERAIN_MAX_SIZE];
    memcpy(after, row, input->layout->width);
    pixel_removed(row, plane_at(&input->planes[0], 0, y), after, input->layout->black,
                  input->layout->width);
}

static void show_attention_row(const Job *job, uint8_t *row, int y)
{
    const Network *network = job->network;
    const Layout *layout = job->shown->layout;
    const int black = layout->black, range = layout->white - black;
    if (network->model->input == MODEL_RGB) {
        const float *map = floats_row(network->attention, 0, y);
        for (int x = 0; x < layout->width; x++)
            row[x] = black + lrintf(fminf(fmaxf(map[x], 0), 1) * range);
    } else {
        const uint8_t *map = cells_row(network->attention, 0, y >> network->scale);
        for (int x = 0; x < layout->width; x++)
            row[x] = black + (map[x >> network->scale] * range + 127) / 255;
    }
}

static void write_band(void *context, int band, G_GNUC_UNUSED int worker)
{
    const Job *job = context;
    const Output *output = job->output;
    if (job->filter) {
        job->filter->run(job->filter->context, job->clean, band);
        picture_finish_band(job->clean, band);
    }
    if (job->shown)
        mix_band(job, band);
    if (job->view == DERAIN_VIEW_OUTPUT || job->view == DERAIN_VIEW_SPLIT) {
        pack_band(output->frame, output->original, output->input,
                  job->shown ? job->shown : job->clean, band);
        return;
    }
    Rows rows = layout_band_rows(output->input->layout, 0, band);
    for (int y = rows.first; y < rows.end; y++) {
        uint8_t *row = plane_at(&job->shown->planes[0], 0, y);
        if (job->view == DERAIN_VIEW_RAIN || !job->network || !job->network->attention_plan)
            show_rain_row(job, row, y);
        else
            show_attention_row(job, row, y);
    }
    pack_grey_band(output->frame, output->original, job->shown, band);
}

Picture *output_write(const Output *output, const BandFilter *filter, const Network *network)
{
    const DerainSettings *settings = output->settings;
    Job job = {
        .output = output,
        .filter = filter,
        .network = network,
        .view = settings->strength > 0 ? settings->view : DERAIN_VIEW_OUTPUT,
        .strength = (int)lrint(settings->strength * FULL_STRENGTH),
    };
    if (filter)
        job.clean = picture_acquire(output->input->store, filter->remembers);
    else
        picture_replace(&job.clean, output->input);
    if (job.view != DERAIN_VIEW_OUTPUT || (filter && job.strength < FULL_STRENGTH))
        job.shown = picture_acquire(output->input->store, false);

    pool_run(write_band, &job, layout_bands(output->input->layout), settings->n_threads);
    picture_replace(&job.shown, NULL);
    return job.clean;
}
