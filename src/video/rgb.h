/* Rows of RGB to pictures and back. Chroma is half of blue and of red less luma, for 2x2 pixels. */
#pragma once

#include "video/picture.h"

#include <stdalign.h>

typedef struct {
    alignas(16) uint8_t colours[2][2 * DERAIN_MAX_SIZE]; /* blue and red, of a pair of rows */
} RgbScratch;

/* Takes rows in order. */
void rgb_unpack_row(const Picture *picture, RgbScratch *scratch, const uint8_t *row, int y);

/* Writes `original` with the change from `before` to `after`. */
void rgb_pack_row(uint8_t *row, const uint8_t *original, const Picture *before,
                  const Picture *after, int y);
