/* The library's own alignment behind one call for Python, so that a network learns the errors that
 * it will meet. */
#include <string.h>

#include "video/features.h"
#include "video/warp.h"

/* Pictures are tightly packed, with sides that are multiples of MOTION_STEP. `searched`,
 * `references` and `aligned` hold two each: motion is found in the first and applied to the second.
 * `features` gets the network's input in the order of NnImage, and `flow` the first reference's
 * vectors, as x and y. */
__attribute__((visibility("default"))) void
front_end_align(int width, int height, FeaturesSides sides, const uint8_t *picture,
                const uint8_t *searched, const uint8_t *references, uint8_t *aligned,
                void *features, int16_t *flow);

static void load_plane(const Plane *plane, const uint8_t *pixels)
{
    for (ptrdiff_t y = 0; y < plane->height; y++)
        memcpy(plane_at(plane, 0, (int)y), pixels + y * plane->width, plane->width);
    plane_pad(plane, 0, plane->height);
}

void front_end_align(int width, int height, FeaturesSides sides, const uint8_t *picture,
                     const uint8_t *searched, const uint8_t *references, uint8_t *aligned,
                     void *features, int16_t *flow)
{
    const Rect whole = {0, 0, width, height};
    const ptrdiff_t size = (ptrdiff_t)width * height;
    Plane planes[2];
    MotionPyramid pyramids[2];
    MotionField fields[2];
    FeaturesReference found[2];
    for (int i = 0; i < 2; i++) {
        plane_init(&planes[i], width, height);
        motion_pyramid_init(&pyramids[i], width, height);
        motion_field_init(&fields[i], width, height);
    }

    load_plane(&planes[0], picture);
    motion_pyramid_build(&pyramids[0], &planes[0]);
    for (int i = 0; i < 2; i++) {
        load_plane(&planes[1], searched + i * size);
        motion_pyramid_build(&pyramids[1], &planes[1]);
        motion_search_coarse(&fields[i], &pyramids[0], &pyramids[1]);
        for (int band = 0; band < motion_field_bands(&fields[i]); band++)
            motion_search_band(&fields[i], &pyramids[0], &pyramids[1], band);
        load_plane(&planes[1], references + i * size);
        warp(aligned + i * size, width, whole, &planes[1], &fields[i], 0, 0);
        found[i] = (FeaturesReference){aligned + i * size, width, &fields[i]};
    }
    features_write((NnImage){features, width, size / FEATURES_CELL}, whole, &planes[0], found,
                   sides);

    const MotionGrid *grid = &fields[0].levels[0];
    for (int i = 0; i < grid->columns * grid->rows; i++) {
        *flow++ = grid->vectors[i].x;
        *flow++ = grid->vectors[i].y;
    }
    for (int i = 0; i < 2; i++) {
        plane_clear(&planes[i]);
        motion_pyramid_clear(&pyramids[i]);
        motion_field_clear(&fields[i]);
    }
}
