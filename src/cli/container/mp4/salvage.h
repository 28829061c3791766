/* Finds the H.264 or HEVC pictures in an MP4 that has no index, as a power cut leaves it. */
#pragma once

#include "container/mp4/file.h"

typedef struct {
    bool hevc;
    uint64_t frames, duration, timescale; /* of the reference, for its frame rate; or all 0 */
    int32_t matrix[9];                    /* the reference's rotation, or all 0 */
} SalvageFacts;

typedef struct Salvage Salvage;

/* `like` is a whole recording from the same camera, or NULL. Neither file need outlive the call,
 * but the first one's descriptor must. */
Salvage *salvage_new(const Mp4File *file, const Mp4File *like, SalvageFacts *facts, GError **error);
void salvage_free(Salvage *salvage);

/* Reads the video as a raw stream with start codes. 0 is the end, and -1 an error in errno. */
int salvage_read(Salvage *salvage, uint8_t *data, int size);
