#include "video/chroma.h"

#include "dsp/pixel.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define WIDE_BLOCK 16 /* of chroma that moves as one */
#define NARROW_BLOCK 8
#define BLOCK_HEIGHT 8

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

typedef struct {
    const Picture *clean;
    const Reference *references;
    int bits_x, bits_y; /* as for nearest_vector */
} Job;

/* Blocks move by whole samples, at a fraction of a warp's cost. Chroma is smooth, and under steady
 * motion the two references err in opposite ways, so that they agree on no false change. */
static ptrdiff_t find_source(const Job *job, int reference, Rect block)
{
    const MotionGrid *grid = &job->references[reference].field->levels[0];
    const Plane *plane = &job->clean->planes[1];
    int row = nearest_vector(block.y + BLOCK_HEIGHT / 2, job->bits_y, grid->rows);
    int column = nearest_vector(block.x + block.width / 2, job->bits_x, grid->columns);
    MotionVector vector = grid->vectors[row * grid->columns + column];
    return block_source(block.y, vector.y, job->bits_y, plane->height) * plane->stride +
           block_source(block.x, vector.x, job->bits_x, plane->width);
}

/* Moves as far as both references agree, less a step of noise. Compilers make vectors of this. */
static inline void move_samples(uint8_t *restrict chroma, const uint8_t *first,
                                const uint8_t *second, const uint8_t *limits, int width)
{
#pragma GCC unroll 1
    for (int x = 0; x < width; x++) {
        uint8_t now = chroma[x], low = MIN(first[x], second[x]), high = MAX(first[x], second[x]);
        uint8_t up = MAX(low, now) - now, down = now - MIN(high, now);
        up -= MIN(up, 1);
        down -= MIN(down, 1);
        chroma[x] = now + MIN(up, limits[x]) - MIN(down, limits[x]);
    }
}

static inline void move_block(const Job *job, Rect block, const uint8_t *limits)
{
    uint64_t any = 0;
    for (int row = 0; row < block.height; row++) {
        uint64_t words[WIDE_BLOCK / sizeof any] = {0};
        memcpy(words, limits + row * CHROMA_SPAN, block.width);
        any |= words[0] | words[1];
    }
    if (!any)
        return;

    const ptrdiff_t sources[2] = {find_source(job, 0, block), find_source(job, 1, block)};
    for (int p = 1; p < 3; p++) {
        const ptrdiff_t stride = job->clean->planes[p].stride;
        uint8_t *chroma = plane_at(&job->clean->planes[p], block.x, block.y);
        const uint8_t *first = job->references[0].picture->planes[p].data + sources[0];
        const uint8_t *second = job->references[1].picture->planes[p].data + sources[1];
        for (int row = 0; row < block.height; row++)
            move_samples(chroma + row * stride, first + row * stride, second + row * stride,
                         limits + row * CHROMA_SPAN, block.width);
    }
}

void chroma_follow_luma(const Picture *clean, const Picture *input, const Alignment *alignment,
                        Rect luma_area)
{
    const Layout *layout = clean->layout;
    const Job job = {clean, alignment->references, 7 + layout->chroma_shift_x - alignment->scale,
                     7 + layout->chroma_shift_y - alignment->scale};
    const Rect area = chroma_area(layout, luma_area);

    for (int top = 0; top < area.height; top += BLOCK_HEIGHT) {
        int y = area.y + top, height = MIN(BLOCK_HEIGHT, area.height - top);
        alignas(64) uint8_t limits[BLOCK_HEIGHT * CHROMA_SPAN];
        for (int row = 0; row < height; row++) {
            uint8_t *removed = limits + row * CHROMA_SPAN;
            measure_removal(removed, input, clean, luma_area, top + row);
            memset(removed + area.width, 0, -area.width & (WIDE_BLOCK - 1));
        }
        if (job.bits_x < 7)
            for (int x = 0; x < area.width; x += WIDE_BLOCK)
                move_block(&job, (Rect){area.x + x, y, WIDE_BLOCK, height}, limits + x);
        else
            for (int x = 0; x < area.width; x += NARROW_BLOCK)
                move_block(&job, (Rect){area.x + x, y, NARROW_BLOCK, height}, limits + x);
    }
}
