/* The input of a video model: for each cell of 4x4 pixels, their luma, their differences from two
 * aligned references, the smaller difference, and four channels about the references. */
#pragma once

#include "nn/nn.h"
#include "video/motion.h"

#define FEATURES_CELL 4
#define FEATURES_CHANNELS 68
#define FEATURES_ZERO 128 /* the codes of 0 and of a step of 1, in and out */
#define FEATURES_ONE 64

typedef enum {
    FEATURES_BOTH_SIDES, /* our previous output's memory, and the next frame */
    FEATURES_PAST,       /* that memory, and the input before the previous one */
    FEATURES_SINGLE,     /* one reference from either side, given twice */
} FeaturesSides;

typedef struct {
    const uint8_t *aligned; /* at the area's top left pixel */
    ptrdiff_t stride;
    const MotionField *field;
} FeaturesReference;

/* Fills the cells of `area` in `input`, the whole picture's tensor. The area is in pixels, all
 * multiples of FEATURES_CELL, and may reach into the border of `luma`. */
void features_write(NnImage input, Rect area, const Plane *luma,
                    const FeaturesReference references[2], FeaturesSides sides);
