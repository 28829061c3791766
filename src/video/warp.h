/* Moves a reference along a motion field, so that it lines up with the picture. */
#pragma once

#include "video/motion.h"

/* Writes `area` of the aligned reference, its top left pixel at `out`. The reference is padded,
 * and 2^scale_x times as wide and 2^scale_y times as high as the pictures that were searched; the
 * scales run from -2 to 3. The area may pass the right and bottom edges. It needs the rows of
 * vectors from the one at or above its top to the one at or below its bottom. */
void warp(uint8_t *out, ptrdiff_t stride, Rect area, const Plane *reference,
          const MotionField *field, int scale_x, int scale_y);
