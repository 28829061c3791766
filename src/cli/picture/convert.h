/* Changes of pixel format, for the few pictures that the filter or an encoder cannot take. */
#pragma once

#include "libav.h"

#include <libswscale/swscale.h>

bool picture_is_rgb(enum AVPixelFormat format);
bool picture_is_full_range(const AVFrame *frame);

/* The format of the encoder's that loses least. */
enum AVPixelFormat picture_format_for(const AVCodec *encoder, const AVFrame *frame);

/* What the change loses that one could see, or NULL. */
const char *picture_loss(enum AVPixelFormat from, enum AVPixelFormat to);

/* A new frame, which shares the pixels if the format is the same. `scaler` starts as NULL. */
AVFrame *picture_convert(struct SwsContext **scaler, const AVFrame *frame,
                         enum AVPixelFormat format, GError **error);

/* Sets the size, format, colours and shape of pixels that an encoder is to get. */
void picture_describe(AVCodecContext *encoder, const AVFrame *frame);
