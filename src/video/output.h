/* The last step: takes each band through a filter, the strength and the view into the frame. */
#pragma once

#include "video/network.h"

typedef struct {
    /* Writes every plane of one band of `clean`. Bands run at once. */
    void (*run)(const void *context, const Picture *clean, int band);
    const void *context;
    bool remembers; /* it fills the picture's memory too */
} BandFilter;

typedef struct {
    const DerainSettings *settings;
    Picture *input;
    const DerainFrame *original; /* of the input; see packing.h */
    const DerainFrame *frame;
} Output;

/* Returns a reference to the picture at full strength, which is the input if `filter` is NULL.
 * `network` has the attention map, and is NULL if none has run. */
Picture *output_write(const Output *output, const BandFilter *filter, const Network *network);

/* How many pixels on the left show the input. */
int output_split_width(const Output *output);
