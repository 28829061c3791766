/* The pictures before the current one, less those that only repeat another. */
#pragma once

#include "video/picture.h"

typedef struct {
    Picture *input, *output; /* the previous ones */
    Picture *earlier_input;
    uint64_t changes[2]; /* how much each of the two inputs differed from the one before it */
    int n_repeats;       /* of the previous input, so far */
} History;

void history_forget(History *history);
void history_add(History *history, Picture *input, Picture *output);

/* Call it once at the start of each frame. There it overlaps the next frame's arrival; at the end
 * of the last one it would leave the other threads idle. */
void history_measure(History *history);

/* Whether `picture` shows nothing new after `before`, although a codec may have retouched it. */
bool history_is_repeat(const History *history, Picture *before, Picture *picture);

typedef struct {
    const History *history;
    const Picture *input;
} Repeat;

/* A BandFilter over a Repeat: does to the input what was done to the previous one. */
void history_repeat_band(const void *context, const Picture *clean, int band);
