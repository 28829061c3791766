/* Copies an MP4 byte for byte, except that some tracks get new samples. Audio, telemetry, GPS
 * blocks and whatever else lies among or after the media keep their order, understood or not. */
#pragma once

#include "container/mp4/index.h"

typedef struct Mp4Splice Mp4Splice;

/* The file must be plain. `replaced` says which of its tracks get new samples. */
Mp4Splice *mp4_splice_new(const Mp4File *file, const bool *replaced, FILE *output, GError **error);
void mp4_splice_free(Mp4Splice *splice);

/* Gives the sample description, a whole box, for the track's next samples. */
void mp4_splice_describe(Mp4Splice *splice, int track, Span description);

/* Writes a sample in the place of the old one at `position`, or as near as is still possible. */
bool mp4_splice_add(Mp4Splice *splice, int track, const Sample *sample, const uint8_t *data,
                    uint64_t position, GError **error);

bool mp4_splice_finish(Mp4Splice *splice, const char *tag, Report *report, GError **error);
