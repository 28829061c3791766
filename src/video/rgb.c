#include "video/rgb.h"

#include "dsp/pixel.h"

#include <string.h>

/* Luma's share of red, green and blue, out of 256. Green's is in pixel_split_rgb too. */
static const int luma_weights[3] = {77, 150, 29};

void rgb_unpack_row(const Picture *picture, RgbScratch *scratch, const uint8_t *row, int y)
{
    const Layout *layout = picture->layout;
    const FormatComponent *places = layout->format->components;
    int width = layout->width, first = places[0].offset < places[2].offset ? 0 : 2;

    uint32_t words[DERAIN_MAX_SIZE];
    if (places[0].step == 3) {
        /* Whole words are faster, but the last would reach into a row of another band. */
        for (int x = 0; x < width - 1; x++)
            memcpy(&words[x], row + 3 * x, 4);
        words[width - 1] = 0;
        memcpy(&words[width - 1], row + 3 * (width - 1), 3);
        row = (const uint8_t *)words;
    }
    uint8_t *blue = scratch->colours[0], *red = scratch->colours[1];
    int at = y % 2 * DERAIN_MAX_SIZE;
    uint8_t *luma = plane_at(&picture->planes[0], 0, y);
    pixel_split_rgb(luma, (first ? blue : red) + at, (first ? red : blue) + at, row,
                    8 * places[first].offset, luma_weights[first], luma_weights[2 - first], width);
    if (width % 2) {
        luma[width] = luma[width - 1];
        blue[at + width] = blue[at + width - 1];
        red[at + width] = red[at + width - 1];
    }
    for (int p = 1; p < 3 && (y % 2 || y == layout->height - 1); p++)
        pixel_colour_difference(plane_at(&picture->planes[p], 0, y / 2), scratch->colours[p - 1],
                                scratch->colours[p - 1] + at,
                                plane_at(&picture->planes[0], 0, y & ~1), luma,
                                layout->chroma_width);
}

/* Takes the luma that was removed out of red, green and blue alike. */
static void darken_row(uint8_t *row, const uint8_t *original, const Picture *before,
                       const Picture *after, int y)
{
    const FormatComponent *places = before->layout->format->components;
    const int width = before->layout->width, step = places[0].step;
    uint8_t removed[DERAIN_MAX_SIZE];
    uint32_t words[DERAIN_MAX_SIZE];
    pixel_removed(removed, plane_at(&before->planes[0], 0, y), plane_at(&after->planes[0], 0, y), 0,
                  width);
    if (step == 4)
        pixel_spread(words, removed, 0xFFFFFFU << 8 * MIN(places[0].offset, places[2].offset),
                     width);
    for (int x = 0; step == 3 && x < width; x++)
        memset((uint8_t *)words + 3 * x, removed[x], 4);
    pixel_removed(row, original, (uint8_t *)words, 0, width * step);
}

/* Redoes the few pixels whose chroma changed too. */
static void tint_row(uint8_t *row, const uint8_t *original, const Picture *before,
                     const Picture *after, int y)
{
    const Layout *layout = before->layout;
    const FormatComponent *places = layout->format->components;
    const uint8_t *old[3], *new[3];
    for (int p = 0; p < 3; p++) {
        old[p] = plane_at(&before->planes[p], 0, p ? y / 2 : y);
        new[p] = plane_at(&after->planes[p], 0, p ? y / 2 : y);
    }
    for (int start = 0; start < layout->chroma_width; start += 4) {
        if (!memcmp(old[1] + start, new[1] + start, 4) &&
            !memcmp(old[2] + start, new[2] + start, 4))
            continue;
        for (int x = 2 * start; x < MIN(2 * start + 8, layout->width); x++) {
            int luma = new[0][x] - old[0][x];
            int blue = 2 * (new[1][x / 2] - old[1][x / 2]);
            int red = 2 * (new[2][x / 2] - old[2][x / 2]);
            if (!luma || !(red | blue))
                continue;
            int green = -(luma_weights[0] * red + luma_weights[2] * blue) / luma_weights[1];
            for (int c = 0; c < 3; c++) {
                int at = x * places[c].step + places[c].offset;
                int value = original[at] + luma + (int[]){red, green, blue}[c];
                row[at] = CLAMP(value, 0, 255);
            }
        }
    }
}

void rgb_pack_row(uint8_t *row, const uint8_t *original, const Picture *before,
                  const Picture *after, int y)
{
    darken_row(row, original, before, after, y);
    tint_row(row, original, before, after, y);
}
