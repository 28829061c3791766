#include "video/blend.h"

#include "dsp/pixel.h"
#include "video/chroma.h"

#include <stdalign.h>
#include <string.h>

#define SPAN CHROMA_SPAN /* the most pixels of a row that are blended at once */
G_STATIC_ASSERT(SPAN % (WINDOW_PIXELS << MAX_SCALE) == 0);

#define TILE_STRIDE (SPAN + 64) /* with room for a block's spill */

typedef struct {
    alignas(64) uint8_t rows[PICTURE_BAND][TILE_STRIDE];
} Tile;

/* Repeats each value 2^scale times, to fill `width` pixels. */
static const uint8_t *enlarge_row(uint8_t scratch[2][SPAN], const uint8_t *values, int scale,
                                  int width)
{
    for (; scale > 0; scale--) {
        pixel_merge(scratch[scale % 2], values, values, halved(width, scale));
        values = scratch[scale % 2];
    }
    return values;
}

static void blend_luma(const Blend *blend, const Picture *clean, Rect area)
{
    const Network *network = blend->network;
    const Alignment *alignment = blend->alignment;
    const Plane *luma = &blend->input->planes[0];
    const int scale = network->scale;

    Tile tiles[2];
    Plane aligned[2]; /* from the area's corner */
    for (int i = 0; i < 2; i++) {
        if (alignment && scale) {
            aligned[i] = (Plane){.data = tiles[i].rows[0], .stride = TILE_STRIDE};
            alignment_warp(alignment, i, picture_luma(alignment->references[i].picture, 0), scale,
                           scale, area, aligned[i].data, TILE_STRIDE);
        } else {
            const Plane *whole = alignment ? alignment->references[i].aligned : luma;
            aligned[i] = (Plane){.data = plane_at(whole, area.x, area.y), .stride = whole->stride};
        }
    }

    alignas(64) uint8_t scratch[3][2][SPAN];
    const uint8_t *outputs[3] = {0}; /* two weights and the residual */
    for (int row = 0; row < area.height; row++) {
        int y = area.y + row;
        for (int p = 0; p < 3 && row % (1 << scale) == 0; p++) {
            /* A picture that is its own reference makes any weight do. */
            const uint8_t *values = cells_row(network->output, alignment ? p : 0, y >> scale);
            outputs[p] = enlarge_row(scratch[p], values + (area.x >> scale), scale, area.width);
        }
        pixel_blend(plane_at(&clean->planes[0], area.x, y), plane_at(luma, area.x, y),
                    plane_at(&aligned[0], 0, row), plane_at(&aligned[1], 0, row), outputs[0],
                    outputs[1], outputs[2], clean->layout->black, area.width);
        if (clean->memory.data)
            pixel_remember(plane_at(&clean->memory, area.x, y),
                           plane_at(&clean->planes[0], area.x, y), plane_at(&aligned[0], 0, row),
                           area.width);
    }
}

static void copy_area(const Plane *to, const Plane *from, Rect area)
{
    for (int y = area.y; y < area.y + area.height; y++)
        memcpy(plane_at(to, area.x, y), plane_at(from, area.x, y), area.width);
}

static void blend_area(const Blend *blend, const Picture *clean, Rect area, bool wanted)
{
    if (wanted)
        blend_luma(blend, clean, area);
    else
        copy_area(&clean->planes[0], &blend->input->planes[0], area);

    if (!wanted && clean->memory.data)
        copy_area(&clean->memory, &blend->input->planes[0], area);
    if (wanted && blend->alignment && clean->layout->n_planes > 1)
        chroma_follow_luma(clean, blend->input, blend->alignment, area);
}

void blend_band(const void *context, const Picture *clean, int band)
{
    const Blend *blend = context;
    const Network *network = blend->network;
    const int window = WINDOW_PIXELS << network->scale, width = clean->layout->width;
    Rows rows = layout_band_rows(clean->layout, 0, band);
    const uint8_t *wanted = network->wanted + rows.first / window * network->window_columns;

    for (int p = 1; p < clean->layout->n_planes; p++) {
        Rows own = layout_band_rows(clean->layout, p, band);
        copy_area(&clean->planes[p], &blend->input->planes[p],
                  (Rect){0, own.first, clean->planes[p].width, own.end - own.first});
    }
    for (int x = 0, end = 0; x < width; x = end) {
        do
            end = MIN(end + window, width);
        while (end < width && end - x < SPAN && wanted[end / window] == wanted[x / window]);
        blend_area(blend, clean, (Rect){x, rows.first, end - x, rows.end - rows.first},
                   wanted[x / window]);
    }
}

void blend_preview_row(uint8_t *clean, const Network *network, const Alignment *alignment, int x,
                       int y, int width)
{
    const Reference *references = alignment->references;
    pixel_blend(clean, plane_at(alignment->picture->pyramid.levels, x, y),
                plane_at(references[0].aligned, x, y), plane_at(references[1].aligned, x, y),
                cells_row(network->output, 0, y) + x, cells_row(network->output, 1, y) + x,
                cells_row(network->output, 2, y) + x, 0, width);
}
