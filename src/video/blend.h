/* Applies what a network on cells decided to the picture at its full size. */
#pragma once

#include "video/alignment.h"

typedef struct {
    const Picture *input;
    const Network *network;
    const Alignment *alignment; /* NULL for a model of single pictures */
} Blend;

/* A BandFilter over a Blend. */
void blend_band(const void *context, const Picture *clean, int band);

/* What the network makes of part of a row at the alignment's scale, for judging it. */
void blend_preview_row(uint8_t *clean, const Network *network, const Alignment *alignment, int x,
                       int y, int width);
