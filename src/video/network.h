/* A model made ready for pictures of one size: its plans and its tensors. */
#pragma once

#include "video/features.h"
#include "video/model.h"
#include "video/picture.h"

#define WINDOW_PIXELS (NN_WINDOW * FEATURES_CELL)
#define PATCH_PIXELS (WINDOW_PIXELS / 2)

typedef struct {
    DerainModel *model;
    const char *output_name;
    int scale;         /* how often the picture is halved for it */
    int width, height; /* in pixels at that scale, rounded up to whole cells */

    NnPlan *plan, *attention_plan; /* the second only for the attention view */
    NnImage input, output, attention;
    bool has_run; /* to its end */

    int window_columns, window_rows;
    uint8_t *wanted; /* the windows to run; the others count as free of rain */
    uint8_t *shares; /* a byte for each patch, for restraint.c */
    int patch_columns, patch_rows;
} Network;

/* Keeps `*network` if it suits the arguments, or if they fail. It may be NULL. */
bool network_prepare(Network **network, DerainModel *model, const DerainSettings *settings,
                     const Layout *layout, GError **error);
void network_free(Network *network);

/* Returns false if it ran out of time. */
bool network_run(Network *network, NnBudget budget);

/* A row of pixels of one of a tensor's planes of cells. */
static inline uint8_t *cells_row(NnImage tensor, int plane, int y)
{
    return (uint8_t *)tensor.data + y / FEATURES_CELL * tensor.stride +
           (plane * FEATURES_CELL + y % FEATURES_CELL) * tensor.plane_stride;
}

/* A row of one channel of a tensor of floats. */
static inline float *floats_row(NnImage tensor, int channel, int y)
{
    return (float *)((uint8_t *)tensor.data + y * tensor.stride + channel * tensor.plane_stride);
}
