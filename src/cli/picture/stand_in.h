/* A format that the library lacks is filtered as an 8-bit stand-in, and the change is added to the
 * original. So alpha, low bits and every pixel without rain stay as they were. */
#pragma once

#include "libav.h"

/* For a format whose samples have 8 to 16 bits. */
AVFrame *stand_in_new(enum AVPixelFormat format, int width, int height);

void stand_in_fill(AVFrame *stand_in, const AVFrame *source);

/* Writes `source`, with the stand-in's top bits, to `result`, which must be zeroed. */
void stand_in_apply(const AVFrame *stand_in, const AVFrame *source, AVFrame *result);
