/* An 8-bit picture inside a border of repeated edge pixels, which lets kernels read past it. */
#pragma once

#include "dsp/motion_kernels.h"

#define PLANE_BORDER 32

typedef struct {
    uint8_t *data; /* the top left pixel, aligned to PLANE_BORDER bytes */
    ptrdiff_t stride;
    int width, height;
} Plane;

typedef struct {
    int x, y, width, height;
} Rect;

static inline int halved(int size, int times)
{
    return (size + (1 << times) - 1) >> times;
}

static inline uint8_t *plane_at(const Plane *plane, int x, int y)
{
    return plane->data + y * plane->stride + x;
}

/* Aligned memory, in huge pages if it is large: page faults are most of a first frame's time.
 * Free it with g_aligned_free. */
void *pixels_alloc(size_t size);

/* The pixels start undefined. Clearing a zeroed Plane does nothing. */
void plane_init(Plane *plane, int width, int height);
void plane_clear(Plane *plane);

/* Fills the border beside rows `first` to `end` - 1, and above or below if they touch an edge. */
void plane_pad(const Plane *plane, int first, int end);

/* Sets and pads rows `first` to `end` - 1 of `half` from `whole`, which is padded. Odd sizes round
 * up. */
void plane_halve(const Plane *half, const Plane *whole, int first, int end, MotionHalve halve);
