/* Each cell between four vectors is predicted by all four, and each prediction fades with the
 * distance from its corner. That hides the grid, where block-wise prediction would show it. */
#include "video/warp.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/motion_kernels.h"

/* Corners that differ by no more than this, in sixteenths, are served by their mean. */
#define SAME_MOTION 8
#define CACHE_LINE 64

/* How the tiles along one axis divide the cells. */
typedef struct {
    int cell_bits, tile, scale;
    int last_cell;
    int last_start;                 /* of a tile's source, within the reference's border */
    uint8_t fade[MOTION_STEP << 3]; /* the far corner's weight across a cell, of 64 */
} Axis;

static void axis_init(Axis *axis, int scale, int size, int vectors)
{
    int cell_bits = g_bit_nth_lsf(MOTION_STEP, -1) + scale;
    *axis = (Axis){
        .cell_bits = cell_bits,
        .tile = MIN(1 << cell_bits, MOTION_BLOCK),
        .scale = scale,
        .last_cell = vectors - 2,
        .last_start = size + PLANE_BORDER - MOTION_BLOCK - MOTION_OVERREAD,
    };
    for (int i = 0; i < 1 << cell_bits; i++)
        axis->fade[i] = (uint8_t)((64 * i + 32) >> cell_bits);
}

/* Where a tile's source starts, in sixteenths, given the sum of four vectors. */
static inline int source(const Axis *axis, int start, int four_vectors)
{
    int position = start * 16 + ((four_vectors * (4 << (axis->scale + 2)) + 32) >> 6);
    return CLAMP(position, (1 - PLANE_BORDER) * 16, axis->last_start * 16);
}

typedef struct {
    const MotionKernels *kernels;
    const Plane *reference;
    Axis across, down;
    int width; /* of a tile, rounded up to what the kernels write */
} Warp;

static inline void predict(const Warp *warp, uint8_t *out, ptrdiff_t stride, int x, int y,
                           int four_x, int four_y)
{
    x = source(&warp->across, x, four_x);
    y = source(&warp->down, y, four_y);
    warp->kernels->predict(out, stride, plane_at(warp->reference, x >> 4, y >> 4),
                           warp->reference->stride, warp->width, warp->down.tile, x & 15, y & 15);
}

static inline bool same_motion(int a, int b, int c, int d)
{
    return MAX(MAX(a, b), MAX(c, d)) - MIN(MIN(a, b), MIN(c, d)) <= SAME_MOTION;
}

static void warp_tile(const Warp *warp, const MotionField *field, uint8_t *out, ptrdiff_t stride,
                      int x, int y)
{
    const Axis *across = &warp->across, *down = &warp->down;
    const MotionVector *top = motion_field_row(field, MIN(y >> down->cell_bits, down->last_cell)) +
                              MIN(x >> across->cell_bits, across->last_cell);
    const MotionVector *bottom = top + field->levels[0].columns;

    if (same_motion(top[0].x, top[1].x, bottom[0].x, bottom[1].x) &&
        same_motion(top[0].y, top[1].y, bottom[0].y, bottom[1].y)) {
        predict(warp, out, stride, x, y, top[0].x + top[1].x + bottom[0].x + bottom[1].x,
                top[0].y + top[1].y + bottom[0].y + bottom[1].y);
        return;
    }
    uint8_t corners[4][MOTION_BLOCK * MOTION_BLOCK];
    for (int i = 0; i < 4; i++) {
        const MotionVector *vector = &(i < 2 ? top : bottom)[i & 1];
        predict(warp, corners[i], MOTION_BLOCK, x, y, 4 * vector->x, 4 * vector->y);
    }
    warp->kernels->mix(out, stride, corners[0], across->fade + (x & ((1 << across->cell_bits) - 1)),
                       down->fade + (y & ((1 << down->cell_bits) - 1)), warp->width, down->tile);
}

/* Tiles cross too many rows at once for the processor to see them coming. */
static void fetch_ahead(const Warp *warp, int x, int y)
{
    const Plane *reference = warp->reference;
    for (int row = y; row < y + warp->down.tile; row++)
        __builtin_prefetch(plane_at(reference, MIN(x + 2 * CACHE_LINE, reference->width),
                                    MIN(row + 2, reference->height)));
}

void warp(uint8_t *out, ptrdiff_t stride, Rect area, const Plane *reference,
          const MotionField *field, int scale_x, int scale_y)
{
    Warp job = {.kernels = motion_kernels(), .reference = reference};
    axis_init(&job.across, scale_x, reference->width, field->levels[0].columns);
    axis_init(&job.down, scale_y, reference->height, field->levels[0].rows);
    job.width = MAX(job.across.tile, 8);
    int right = area.x + area.width, bottom = area.y + area.height;

    for (int y = area.y & -job.down.tile; y < bottom; y += job.down.tile) {
        int y0 = MAX(y, area.y), y1 = MIN(y + job.down.tile, bottom);
        for (int x = area.x & -job.across.tile; x < right; x += job.across.tile) {
            int x0 = MAX(x, area.x), x1 = MIN(x + job.across.tile, right);
            if (x % CACHE_LINE == 0)
                fetch_ahead(&job, x, y);
            uint8_t *to = out + (y0 - area.y) * stride + (x0 - area.x);
            /* A narrow tile may spill to its right, where the next ones will write. */
            if (x == x0 && x + job.width <= right && y1 - y0 == job.down.tile) {
                warp_tile(&job, field, to, stride, x, y);
                continue;
            }
            uint8_t tile[MOTION_BLOCK][MOTION_BLOCK];
            warp_tile(&job, field, tile[0], MOTION_BLOCK, x, y);
            for (int row = y0; row < y1; row++)
                memcpy(to + (row - y0) * stride, &tile[row - y][x0 - x], x1 - x0);
        }
    }
}
