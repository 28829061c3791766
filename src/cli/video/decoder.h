/* Decodes one video stream as far as it goes, and gives each frame its Origin. */
#pragma once

#include "video/input.h"
#include "video/origin.h"

typedef struct Decoder Decoder;

Decoder *decoder_new(const Input *input, AVStream *stream, GError **error);
void decoder_free(Decoder *decoder);

/* NULL ends the stream. Damage is noted and skipped. */
void decoder_send(Decoder *decoder, AVPacket *packet);

/* NULL if no frame is ready. */
AVFrame *decoder_receive(Decoder *decoder, Origin *origin);

/* Warns of damage within the stream, and marks the report if the stream ends in damage. */
void decoder_report_damage(const Decoder *decoder, Report *report);
