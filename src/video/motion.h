/* Finds where each part of a picture lies in a reference, by block matching from coarse to fine.
 * The result depends on the two pictures alone. */
#pragma once

#include "video/plane.h"

#include <stdbool.h>

#define MOTION_STEP 8   /* pixels between vectors; the first sits on the picture's corner */
#define MOTION_BAND 8   /* rows of vectors that are searched together */
#define MOTION_LEVELS 5 /* sizes of the picture, its own among them */

/* A picture and its smaller sizes. Build it once for all the searches that it takes part in. */
typedef struct {
    Plane levels[MOTION_LEVELS]; /* the first is borrowed */
    Plane dark;                  /* the first, without thin bright things */
} MotionPyramid;

void motion_pyramid_init(MotionPyramid *pyramid, int width, int height);
void motion_pyramid_clear(MotionPyramid *pyramid);

/* `picture` is padded, and must stay as it is while the pyramid is in use. */
void motion_pyramid_build(MotionPyramid *pyramid, const Plane *picture);

typedef struct {
    int16_t x, y; /* from the picture to the reference, in sixteenths of a pixel */
} MotionVector;

typedef struct {
    MotionVector *vectors; /* row by row */
    int columns, rows;
    bool fixed_camera; /* most of it is still; known for all but the finest level */
} MotionGrid;

typedef struct {
    MotionGrid levels[MOTION_LEVELS]; /* the first is the result */
} MotionField;

void motion_field_init(MotionField *field, int width, int height);
void motion_field_clear(MotionField *field);

static inline int motion_field_bands(const MotionField *field)
{
    return (field->levels[0].rows + MOTION_BAND - 1) / MOTION_BAND;
}

static inline const MotionVector *motion_field_row(const MotionField *field, int row)
{
    return field->levels[0].vectors + (ptrdiff_t)row * field->levels[0].columns;
}

/* The first step, a quarter of the work: every level but the finest. */
void motion_search_coarse(MotionField *field, const MotionPyramid *picture,
                          const MotionPyramid *reference);

/* The second step. Bands may run in any order, or at once, or be left out. */
void motion_search_band(MotionField *field, const MotionPyramid *picture,
                        const MotionPyramid *reference, int band);
