#pragma once

#include "video/sei.h"

/* What a frame had in the input, which goes around the codecs and is given back to its packet. */
typedef struct {
    int64_t pts, duration; /* in the stream's time base */
    int64_t position;      /* in the file */
    bool key;
    Sei sei;
} Origin;
