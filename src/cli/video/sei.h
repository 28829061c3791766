/* What H.264 and HEVC carry beside each picture: HDR10+ and Dolby Vision, captions, and cameras'
 * own data (AVCHD's time and GPS, Tesla's telemetry). No encoder passes all of it on, so it goes
 * around the encoder, from packet to packet. */
#pragma once

#include "libav.h"

typedef struct {
    GByteArray *messages;     /* SEI messages without escapes, or NULL */
    GByteArray *dolby_vision; /* a NAL unit, or NULL */
} Sei;

void sei_extract(Sei *sei, const AVCodecParameters *stream, const AVPacket *packet);
void sei_add_text(Sei *sei, const char *text);

/* Adds to an encoder's packet. Returns what the codec cannot carry, or NULL. */
const char *sei_insert(const Sei *sei, enum AVCodecID codec, AVPacket *packet);

void sei_clear(Sei *sei);
