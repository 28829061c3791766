/* Encodes one video stream into a Writer, each frame with the time that it had in the input. */
#pragma once

#include "container/writer.h"
#include "video/codecs.h"
#include "video/origin.h"

typedef struct Encoder Encoder;

Encoder *encoder_new(const Input *input, AVStream *stream, const Codec *codec, Writer *writer);
void encoder_free(Encoder *encoder);

/* Takes over the origin's SEI. The size and format may change from frame to frame. */
bool encoder_write(Encoder *encoder, const AVFrame *frame, Origin *origin, GError **error);

bool encoder_finish(Encoder *encoder, GError **error);
