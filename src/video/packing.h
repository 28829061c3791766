/* Between the caller's pixel formats and pictures, a band at a time. Frames are whole ones; a
 * picture's layout says which of their rows are its own. */
#pragma once

#include "video/picture.h"

/* Storage for what planes of 8 bits cannot hold, such as alpha. Most formats need none. */
void original_init(DerainFrame *original, const DerainVideoInfo *info);
void original_clear(DerainFrame *original);

uint8_t *frame_row(const DerainFrame *frame, const Layout *layout, int plane, int y);

/* Also fills the band of `original`. */
void unpack_band(const Picture *picture, const DerainFrame *original, const DerainFrame *frame,
                 int band);

/* Writes `after`. Where it equals `before`, the frame gets the bits that `before` came from. */
void pack_band(const DerainFrame *frame, const DerainFrame *original, const Picture *before,
               const Picture *after, int band);

/* Writes the luma of `grey` without colour. Alpha is the original's. */
void pack_grey_band(const DerainFrame *frame, const DerainFrame *original, const Picture *grey,
                    int band);
