#include "video/still.h"

#include "video/blend.h"
#include "video/rgb_model.h"
#include "video/stopwatch.h"

#include <string.h>

static void feed_luma(const Output *output, const Network *network)
{
    const Plane *luma = picture_luma(output->input, network->scale);
    for (int y = 0; y < network->height; y++)
        memcpy(cells_row(network->input, 0, y), plane_at(luma, 0, y), network->width);
}

static void write_luma(const Output *output, const Network *network)
{
    Blend blend = {output->input, network, NULL};
    Picture *clean = output_write(output, &(BandFilter){blend_band, &blend, false}, network);
    picture_replace(&clean, NULL);
}

bool still_filter(const Output *output, Network *network, NnBudget budget, DerainTimes *times)
{
    bool rgb = network->model->input == MODEL_RGB;
    Stopwatch watch = stopwatch_start();
    (rgb ? rgb_model_feed : feed_luma)(output, network);
    bool in_time = network_run(network, budget);
    times->network += stopwatch_lap(&watch);
    if (in_time)
        (rgb ? rgb_model_write : write_luma)(output, network);
    times->blend += stopwatch_lap(&watch);
    return in_time;
}
