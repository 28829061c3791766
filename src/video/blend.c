#include "video/blend.h"

#include "dsp/pixel.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define WIDEST_BLOCK 16 /* of chroma that moves as one */
#define BLOCK_HEIGHT 8
#define SPAN 512 /* the most pixels of a row that are blended at once */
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
            alignment_warp(alignment, i, alignment->references[i].picture->planes, scale, scale,
                           area, aligned[i].data, TILE_STRIDE);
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
    }
}

static Rect chroma_area(const Layout *layout, Rect luma)
{
    int y = luma.y >> layout->chroma_shift_y;
    return (Rect){luma.x >> layout->chroma_shift_x, y, halved(luma.width, layout->chroma_shift_x),
                  MIN(halved(luma.height, layout->chroma_shift_y), layout->chroma_height - y)};
}

/* How much luma each sample of a row of chroma lost. */
static void measure_removal(uint8_t *removed, const Picture *input, const Picture *clean, Rect area,
                            int row)
{
    const Layout *layout = input->layout;
    const Plane *before = &input->planes[0], *after = &clean->planes[0];
    int above = area.y + (row << layout->chroma_shift_y);
    int below = MIN(above + layout->chroma_shift_y, layout->height - 1);
    if (!layout->chroma_shift_x) {
        pixel_removed(removed, plane_at(before, area.x, above), plane_at(after, area.x, above), 0,
                      area.width);
        return;
    }
    /* The last sample of an odd width takes in a pixel of the border, which is not set yet. */
    for (int y = above; y <= below && area.width % 2; y++)
        *plane_at(after, layout->width, y) = *plane_at(before, layout->width, y);
    pixel_most_removed(removed, plane_at(before, area.x, above), plane_at(after, area.x, above),
                       plane_at(before, area.x, below), plane_at(after, area.x, below),
                       halved(area.width, 1));
}

/* `bits` is log2 of the size of a sample of chroma, in 128ths of a searched pixel. */
static int nearest_vector(int position, int bits, int n_vectors)
{
    return MIN(((position << bits) + 64 * MOTION_STEP) / (128 * MOTION_STEP), n_vectors - 1);
}

static int block_source(int start, int sixteenths, int bits, int size)
{
    int distance = (8 * abs(sixteenths) + (1 << bits) / 2) >> bits;
    return CLAMP(start + (sixteenths < 0 ? -distance : distance), -PLANE_BORDER, size);
}

/* Moves blocks by whole samples, at a fraction of a warp's cost. Chroma is smooth, and under steady
 * motion the two references err in opposite ways, so that they agree on no false change. */
static void align_chroma(Tile out[2], const Reference *reference, int scale, Rect area)
{
    const Layout *layout = reference->picture->layout;
    const Plane planes[2] = {reference->picture->planes[1], reference->picture->planes[2]};
    const int bits_x = 7 + layout->chroma_shift_x - scale;
    const int bits_y = 7 + layout->chroma_shift_y - scale;
    const MotionGrid grid = reference->field->levels[0];
    /* Each copy is as wide as the widest block; the next block writes over what is too much. */
    const int block_width = bits_x < 7 ? WIDEST_BLOCK : WIDEST_BLOCK / 2;

    for (int j = 0; j < area.height; j += BLOCK_HEIGHT) {
        int row = nearest_vector(area.y + j + BLOCK_HEIGHT / 2, bits_y, grid.rows);
        for (int i = 0; i < area.width; i += block_width) {
            int column = nearest_vector(area.x + i + block_width / 2, bits_x, grid.columns);
            MotionVector vector = grid.vectors[row * grid.columns + column];
            int x = block_source(area.x + i, vector.x, bits_x, planes->width);
            int y = block_source(area.y + j, vector.y, bits_y, planes->height);
            for (int p = 0; p < 2; p++)
                for (int line = 0; line < BLOCK_HEIGHT; line++)
                    memcpy(&out[p].rows[j + line][i], plane_at(&planes[p], x, y + line),
                           WIDEST_BLOCK);
        }
    }
}

/* Rain is nearly white, so chroma moves only where luma did, and only as the references agree. */
static void blend_chroma(const Blend *blend, const Picture *clean, Rect luma_area)
{
    Rect area = chroma_area(clean->layout, luma_area);
    Tile aligned[2][2];
    for (int i = 0; i < 2; i++)
        align_chroma(aligned[i], &blend->alignment->references[i], blend->alignment->scale, area);

    for (int row = 0, y = area.y; row < area.height; row++, y++) {
        alignas(64) uint8_t limits[SPAN];
        measure_removal(limits, blend->input, clean, luma_area, row);
        for (int p = 1; p < 3; p++)
            pixel_blend_chroma(plane_at(&clean->planes[p], area.x, y),
                               plane_at(&blend->input->planes[p], area.x, y),
                               aligned[0][p - 1].rows[row], aligned[1][p - 1].rows[row], limits,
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
    const Layout *layout = clean->layout;
    if (wanted)
        blend_luma(blend, clean, area);
    else
        copy_area(&clean->planes[0], &blend->input->planes[0], area);

    if (wanted && blend->alignment && layout->n_planes > 1)
        blend_chroma(blend, clean, area);
    else
        for (int p = 1; p < layout->n_planes; p++)
            copy_area(&clean->planes[p], &blend->input->planes[p], chroma_area(layout, area));
}

void blend_band(const void *context, const Picture *clean, int band)
{
    const Blend *blend = context;
    const Network *network = blend->network;
    const int window = WINDOW_PIXELS << network->scale, width = clean->layout->width;
    Rows rows = layout_band_rows(clean->layout, 0, band);
    const uint8_t *wanted = network->wanted + rows.first / window * network->window_columns;

    for (int x = 0, end = 0; x < width; x = end) {
        do
            end = MIN(end + window, width);
        while (end < width && end - x < SPAN && wanted[end / window] == wanted[x / window]);
        blend_area(blend, clean, (Rect){x, rows.first, end - x, rows.end - rows.first},
                   wanted[x / window]);
    }
}
