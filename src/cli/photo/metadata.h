/* What a photo holds besides its pixels. libav's encoders write none of it, so it is lifted from
 * the input's bytes and set into the encoder's, without being parsed. The pixels are never turned,
 * so EXIF's orientation stays true. */
#pragma once

#include "libav.h"
#include "report.h"
#include "span.h"

typedef struct {
    int width, height;
    bool animated, lossless, cmyk, cut_off;
    Span exif, xmp; /* these three every format can hold */
    GByteArray *profile;
    GByteArray *own;     /* segments or chunks, for an output of the same format */
    GString *own_names;  /* those of them that another format loses */
    Span trailer;        /* after the picture's end: a motion photo, or further pictures */
    size_t mpf_distance; /* from JPEG's list of further pictures to the trailer */
} Metadata;

typedef struct {
    const char *name, *extensions;
    enum AVCodecID codec;
    const char *encoder;
    bool (*matches)(Span file);
    void (*read)(Metadata *metadata, Span file);

    /* `same` says whether the metadata came from this format. */
    void (*write)(GByteArray *out, Span encoded, const Metadata *metadata, bool same,
                  const char *tag, Report *report);
} PhotoFormat;

extern const PhotoFormat photo_jpeg, photo_png, photo_webp;

void metadata_init(Metadata *metadata);
void metadata_clear(Metadata *metadata);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Metadata, metadata_clear)

/* `name` is NULL if no other format would miss it. */
void metadata_keep(Metadata *metadata, Span whole, const char *name);
