/* Lines two references up with a picture, judges them, and makes a video model's input. */
#pragma once

#include "video/network.h"

typedef struct {
    Picture *picture;
    Picture *unfiltered; /* as it came in, with luma at the alignment's scale ready */
    MotionField *field;
    const Plane *aligned; /* luma at the alignment's scale */
} Reference;

typedef struct {
    int scale;
    Picture *picture;
    Reference references[2]; /* the same one twice if `sides` is FEATURES_SINGLE */
    FeaturesSides sides;
    bool refined;

    MotionField fields[2];
    Plane aligned[2];
    int usual_mismatch; /* of the last frame's better reference; 0 if unknown */
} Alignment;

void alignment_clear(Alignment *alignment);

/* Finds coarse motion, and drops a reference from beyond a cut or an exposure step. Either
 * candidate's picture may be NULL. Returns whether any is left. */
bool alignment_begin(Alignment *alignment, Picture *picture, const Reference candidates[2],
                     FeaturesSides sides, int scale, int n_threads);

/* Finds fine motion, writes the network's input, and marks the windows that may hold rain. */
void alignment_feed(Alignment *alignment, const Network *network, int n_threads);

/* Warps a plane that is 2^scale_x by 2^scale_y times the alignment's size, by the best motion
 * found so far. */
void alignment_warp(const Alignment *alignment, int reference, const Plane *plane, int scale_x,
                    int scale_y, Rect area, uint8_t *out, ptrdiff_t stride);
