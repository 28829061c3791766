#include "video/features.h"

#include <stdlib.h>
#include <string.h>

#include "dsp/motion_kernels.h"

/* Rises steeply at first: whether something moves at all matters more than how fast. */
static uint8_t length_channel(int x, int y)
{
    int length = abs(x) + abs(y);
    return (uint8_t)(FEATURES_ZERO + MIN(2 * length, 32) + MIN(length / 2, 48) +
                     MIN(length / 16, 47));
}

static void write_context(uint8_t *out, int first, int end, int y,
                          const FeaturesReference references[2], FeaturesSides sides)
{
    const MotionGrid *grid = &references[0].field->levels[0];
    int row = MIN((y + MOTION_STEP / 2) / MOTION_STEP, grid->rows - 1);
    const MotionVector *near = motion_field_row(references[0].field, row);
    const MotionVector *far = motion_field_row(references[1].field, row);
    /* Steady motion makes the second vector this multiple of the first. */
    int steady = sides == FEATURES_BOTH_SIDES ? -1 : sides == FEATURES_PAST ? 2 : 1;
    uint8_t cell[4] = {FEATURES_ZERO + FEATURES_ONE * (sides == FEATURES_PAST),
                       FEATURES_ZERO + FEATURES_ONE * (sides == FEATURES_SINGLE)};

    for (int x = first, known = -1; x < end; x += FEATURES_CELL) {
        int i = MIN((x + MOTION_STEP / 2) / MOTION_STEP, grid->columns - 1);
        if (i != known) {
            cell[2] = length_channel(near[i].x, near[i].y);
            cell[3] = length_channel(far[i].x - steady * near[i].x, far[i].y - steady * near[i].y);
            known = i;
        }
        memcpy(out + x, cell, sizeof cell);
    }
}

void features_write(NnImage input, Rect area, const Plane *luma,
                    const FeaturesReference references[2], FeaturesSides sides)
{
    const MotionKernels *kernels = motion_kernels();
    ptrdiff_t feature_stride = FEATURES_CELL * input.plane_stride;

    for (int row = 0; row < area.height; row++) {
        int y = area.y + row;
        uint8_t *cells = (uint8_t *)input.data + y / FEATURES_CELL * input.stride;
        kernels->differences(cells + y % FEATURES_CELL * input.plane_stride + area.x,
                             feature_stride, plane_at(luma, area.x, y),
                             references[0].aligned + row * references[0].stride,
                             references[1].aligned + row * references[1].stride, area.width);
        if (y % FEATURES_CELL == 0)
            write_context(cells + 4 * feature_stride, area.x, area.x + area.width, y, references,
                          sides);
    }
}
