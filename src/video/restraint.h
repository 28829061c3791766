/* Rain only adds light, so taking it out leaves no area darker than the references show it. Where
 * glitter or fine texture is badly aligned, a network takes every glint for a drop and would dim
 * the whole area for a frame. This holds it back there. */
#pragma once

#include "video/alignment.h"

/* Weakens the output that the network has just made from this alignment. */
void restrain(const Network *network, const Alignment *alignment, int n_threads);
