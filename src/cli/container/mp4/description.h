#pragma once

#include "container/mp4/index.h"

/* Adds a sample description that has the new one's codec, and the old one's colours, shape and
 * makers' boxes. */
void mp4_describe(NewTrack *track, const Mp4Track *old, Span description);
