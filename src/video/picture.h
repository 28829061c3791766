/* A frame, or one field of it, unpacked to 8-bit planes: what every step works on. */
#pragma once

#include "video/format.h"
#include "video/motion.h"

#include <pthread.h>

#define MAX_SCALE 3     /* the network works on pictures halved up to this many times */
#define PICTURE_BAND 32 /* rows that go through all steps together, while they are in the cache */
#define NEUTRAL_CHROMA 128

typedef struct {
    const Format *format;
    int field, n_fields; /* a whole frame is field 0 of 1 */
    int n_planes;        /* luma, then the two colour differences */
    int width, height;
    int chroma_width, chroma_height, chroma_shift_x, chroma_shift_y;
    int black, white; /* of luma */
    int scale;        /* how often luma is usually halved for the network */
} Layout;

Layout layout_of(const DerainVideoInfo *info, int field, int n_fields);

typedef struct {
    int first, end;
} Rows;

static inline int layout_bands(const Layout *layout)
{
    return (layout->height + PICTURE_BAND - 1) / PICTURE_BAND;
}

Rows layout_band_rows(const Layout *layout, int plane, int band);

/* Pictures of one layout, kept for reuse. */
typedef struct {
    Layout layout;
    pthread_mutex_t lock;
    GQueue spare[2]; /* without a memory, and with one */
} PictureStore;

void picture_store_init(PictureStore *store, Layout layout);
void picture_store_clear(PictureStore *store);

/* One thread at a time may use a picture. */
typedef struct {
    const Layout *layout;
    Plane planes[3];

    /* Unless it has no data: an output's luma with some of the earlier outputs' in it, which the
     * functions below give as its luma. */
    Plane memory;
    Plane reduced[MAX_SCALE]; /* luma, halved once and more */
    int n_reduced;
    MotionPyramid pyramid;
    int pyramid_scale; /* -1 without a pyramid */
    bool pyramid_built;

    PictureStore *store;
    int references;
    GList link;
} Picture;

/* Fill each band of the new picture, then finish it. */
Picture *picture_acquire(PictureStore *store, bool with_memory);
void picture_finish_band(const Picture *picture, int band);

/* Either picture may be NULL. */
void picture_replace(Picture **holder, Picture *picture);

/* These work out what is missing. */
const Plane *picture_luma(Picture *picture, int scale);
const MotionPyramid *picture_pyramid(Picture *picture, int scale);
