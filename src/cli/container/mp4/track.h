/* Where a track's samples lie in the file. */
#pragma once

#include "container/mp4/box.h"

#define VISUAL_ENTRY_SIZE 78 /* a video description's fields, before its boxes */

typedef struct {
    uint64_t offset, size;
    uint32_t samples, description;
} Chunk;

typedef struct {
    Span trak, stbl;
    uint32_t id, timescale;
    GArray *chunks; /* as far as the file holds their samples whole */
    uint64_t samples;
    bool cut_off; /* the tables list more */
} Mp4Track;

/* False if the tables are missing, or of a kind that we do not read. */
bool mp4_track_read(Mp4Track *track, Span trak, uint64_t file_size);

/* The first sample description, or an empty box. */
Box mp4_track_description(const Mp4Track *track);
