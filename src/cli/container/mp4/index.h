/* Writes an MP4's index (moov) again, for new video samples and other data that has moved. */
#pragma once

#include "container/mp4/file.h"

typedef struct {
    int64_t pts; /* on the track's own clock, before its edit list */
    uint32_t duration, size;
    bool key;
} Sample;

/* What takes the place of a track's samples. */
typedef struct {
    GArray *samples; /* NULL if the track keeps its own */
    GArray *chunks;
    GByteArray *descriptions;
    uint32_t n_descriptions;
} NewTrack;

/* A stretch of the input that was copied. */
typedef struct {
    uint64_t from, to, size;
} Move;

/* `tracks` has one element for each of the file's. `moves` is in order. */
GByteArray *mp4_index_write(const Mp4File *file, const NewTrack *tracks, const GArray *moves,
                            const char *tag, Report *report);
