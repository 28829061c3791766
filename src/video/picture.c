#include "video/picture.h"

/* Streaks widen with the picture, so from here up half the size still shows them. */
#define HALVE_FROM_PIXELS 1400000

Layout layout_of(const DerainVideoInfo *info, int field, int n_fields)
{
    const Format *format = format_get(info->format);
    bool full_range = info->full_range || format->rgb;
    Layout layout = {
        .format = format,
        .field = field,
        .n_fields = n_fields,
        .n_planes = format->n_components,
        .width = info->width,
        .height = (info->height - field + n_fields - 1) / n_fields,
        .chroma_shift_x = format->rgb ? 1 : format->chroma_shift_x,
        .chroma_shift_y = format->rgb ? 1 : format->chroma_shift_y,
        .black = full_range ? 0 : 16,
        .white = full_range ? 255 : 235,
    };
    layout.chroma_width = halved(layout.width, layout.chroma_shift_x);
    /* Rows of chroma alternate between the fields too, which can leave the second one short. */
    layout.chroma_height =
        format->rgb ? halved(layout.height, 1)
                    : (format_rows(format, 1, info->height) - field + n_fields - 1) / n_fields;
    while (layout.scale < MAX_SCALE &&
           (info->width * info->height) >> (2 * layout.scale) >= HALVE_FROM_PIXELS)
        layout.scale++;
    return layout;
}

static Rows band_rows(int height, int shift, int band)
{
    int rows = PICTURE_BAND >> shift;
    return (Rows){band * rows, MIN((band + 1) * rows, height)};
}

Rows layout_band_rows(const Layout *layout, int plane, int band)
{
    return plane ? band_rows(layout->chroma_height, layout->chroma_shift_y, band)
                 : band_rows(layout->height, 0, band);
}

void picture_store_init(PictureStore *store, Layout layout)
{
    *store = (PictureStore){.layout = layout};
    pthread_mutex_init(&store->lock, NULL);
}

static void free_pictures(GQueue *pictures)
{
    for (GList *link; (link = g_queue_pop_head_link(pictures));) {
        Picture *picture = link->data;
        for (int p = 0; p < 3; p++)
            plane_clear(&picture->planes[p]);
        plane_clear(&picture->memory);
        for (int i = 0; i < MAX_SCALE; i++)
            plane_clear(&picture->reduced[i]);
        motion_pyramid_clear(&picture->pyramid);
        g_free(picture);
    }
}

void picture_store_clear(PictureStore *store)
{
    for (size_t i = 0; i < G_N_ELEMENTS(store->spare); i++)
        free_pictures(&store->spare[i]);
    pthread_mutex_destroy(&store->lock);
}

static const Plane *luma_at(const Picture *picture, int scale)
{
    if (scale)
        return &picture->reduced[scale - 1];
    return picture->memory.data ? &picture->memory : &picture->planes[0];
}

static void allocate_reduced(Picture *picture, int scale)
{
    if (!picture->reduced[scale - 1].data)
        plane_init(&picture->reduced[scale - 1], halved(picture->layout->width, scale),
                   halved(picture->layout->height, scale));
}

static Picture *picture_new(PictureStore *store, bool with_memory)
{
    const Layout *layout = &store->layout;
    Picture *picture = g_new(Picture, 1);
    *picture =
        (Picture){.layout = layout, .pyramid_scale = -1, .store = store, .link.data = picture};
    plane_init(&picture->planes[0], layout->width, layout->height);
    for (int p = 1; p < layout->n_planes; p++)
        plane_init(&picture->planes[p], layout->chroma_width, layout->chroma_height);
    if (with_memory)
        plane_init(&picture->memory, layout->width, layout->height);
    for (int scale = 1; scale <= layout->scale; scale++)
        allocate_reduced(picture, scale);
    return picture;
}

Picture *picture_acquire(PictureStore *store, bool with_memory)
{
    pthread_mutex_lock(&store->lock);
    GList *link = g_queue_pop_head_link(&store->spare[with_memory]);
    pthread_mutex_unlock(&store->lock);

    Picture *picture = link ? link->data : picture_new(store, with_memory);
    picture->references = 1;
    picture->n_reduced = store->layout.scale;
    picture->pyramid_built = false;
    return picture;
}

void picture_finish_band(const Picture *picture, int band)
{
    const Layout *layout = picture->layout;
    for (int p = 0; p < layout->n_planes; p++) {
        Rows rows = layout_band_rows(layout, p, band);
        plane_pad(p ? &picture->planes[p] : luma_at(picture, 0), rows.first, rows.end);
    }
    for (int scale = 1; scale <= layout->scale; scale++) {
        Rows rows = band_rows(luma_at(picture, scale)->height, scale, band);
        plane_halve(luma_at(picture, scale), luma_at(picture, scale - 1), rows.first, rows.end,
                    motion_kernels()->halve);
    }
}

void picture_replace(Picture **holder, Picture *picture)
{
    Picture *old = *holder;
    *holder = picture;
    if (picture)
        picture->references++;
    if (old && --old->references == 0) {
        pthread_mutex_lock(&old->store->lock);
        g_queue_push_head_link(&old->store->spare[old->memory.data != NULL], &old->link);
        pthread_mutex_unlock(&old->store->lock);
    }
}

const Plane *picture_luma(Picture *picture, int scale)
{
    while (picture->n_reduced < scale) {
        int next = ++picture->n_reduced;
        allocate_reduced(picture, next);
        const Plane *half = luma_at(picture, next);
        plane_halve(half, luma_at(picture, next - 1), 0, half->height, motion_kernels()->halve);
    }
    return luma_at(picture, scale);
}

const MotionPyramid *picture_pyramid(Picture *picture, int scale)
{
    const Plane *luma = picture_luma(picture, scale);
    if (picture->pyramid_scale != scale) {
        motion_pyramid_clear(&picture->pyramid);
        motion_pyramid_init(&picture->pyramid, luma->width, luma->height);
        picture->pyramid_scale = scale;
        picture->pyramid_built = false;
    }
    if (!picture->pyramid_built) {
        motion_pyramid_build(&picture->pyramid, luma);
        picture->pyramid_built = true;
    }
    return &picture->pyramid;
}
