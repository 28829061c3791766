/* The encoders that we know how to set so that their work does not show. */
#pragma once

#include "libav.h"
#include "options.h"

typedef struct {
    const char *name, *encoder;
    int crf, max_crf;          /* 0 and 0 if it has no such scale */
    const char *preset_option; /* the encoder's name for --preset */
    const char *preset, *presets;
    const char *settings; /* key=value,... */
} Codec;

/* By the codec's name or the encoder's. */
const Codec *codec_by_name(const char *name, GError **error);

/* --codec; or else the input's if the container holds it; or else H.264 or VP9. */
const Codec *codec_choose(enum AVCodecID input, const AVOutputFormat *container,
                          const Options *options, GError **error);

bool codec_check_options(const Codec *codec, const Options *options, GError **error);

/* A context with the quality and speed set, not yet opened. */
AVCodecContext *codec_new_context(const Codec *codec, const Options *options);
