#include "video/packing.h"

#include "dsp/pixel.h"
#include "video/rgb.h"

#include <stdalign.h>
#include <string.h>

/* A row of the widest YUV plane. */
typedef struct {
    alignas(16) uint8_t bytes[2 * DERAIN_MAX_SIZE];
} Row;

static int sample_bytes(const Format *format)
{
    return format->low_bits ? 2 : 1;
}

/* An odd width leaves a spare luma byte at the end of a packed row. */
static bool has_spare_byte(const Format *format, int width)
{
    return !format->rgb && format->components[0].step > sample_bytes(format) && width % 2;
}

void original_init(DerainFrame *original, const DerainVideoInfo *info)
{
    const Format *format = format_get(info->format);
    *original = (DerainFrame){0};
    if (!format->rgb && !format->low_bits && !has_spare_byte(format, info->width))
        return;
    for (int p = 0; p < format_n_planes(format); p++) {
        original->stride[p] = format_row_bytes(format, p, info->width);
        original->data[p] = g_malloc(original->stride[p] * format_rows(format, p, info->height));
    }
}

void original_clear(DerainFrame *original)
{
    for (int p = 0; p < 3; p++)
        g_clear_pointer(&original->data[p], g_free);
}

uint8_t *frame_row(const DerainFrame *frame, const Layout *layout, int plane, int y)
{
    return frame->data[plane] + (y * layout->n_fields + layout->field) * frame->stride[plane];
}

/* The components that share a plane of a YUV frame, in the order of their bytes. */
typedef struct {
    int n_samples;
    const Plane *first, *second; /* luma or chroma alone, or both chromas */
    const Plane *luma;           /* if it is packed in between them */
    bool luma_leads;
} Weave;

static Weave weave_of(const Picture *picture, int plane)
{
    const Format *format = picture->layout->format;
    const FormatComponent *places = format->components;
    Weave weave = {
        .n_samples = format_row_bytes(format, plane, picture->layout->width) / sample_bytes(format),
    };
    int last = format->n_components - 1;
    while (places[last].plane != plane)
        last--;
    weave.first = &picture->planes[last];
    if (last == 2 && places[1].plane == plane) {
        bool swapped = places[2].offset < places[1].offset;
        weave.first = &picture->planes[swapped ? 2 : 1];
        weave.second = &picture->planes[swapped ? 1 : 2];
        weave.luma = plane == 0 ? &picture->planes[0] : NULL;
        weave.luma_leads = places[0].offset == 0;
    }
    return weave;
}

/* Here and in packing: ORC needs its words aligned, but a caller's row may start anywhere. */
static void unpack_yuv_row(const Weave *weave, int low_bits, const uint8_t *row, int y)
{
    Row aligned, narrow, chroma;
    if ((uintptr_t)row % 2 && weave->second && !low_bits)
        row = memcpy(aligned.bytes, row, weave->n_samples);
    if (low_bits) {
        uint8_t *top = weave->second ? narrow.bytes : plane_at(weave->first, 0, y);
        pixel_narrow(top, row, low_bits, weave->n_samples);
        row = top;
    }
    if (weave->luma) {
        uint8_t *luma = plane_at(weave->luma, 0, y);
        pixel_split(weave->luma_leads ? luma : chroma.bytes,
                    weave->luma_leads ? chroma.bytes : luma, row, weave->n_samples / 2);
        row = chroma.bytes;
    }
    if (weave->second)
        pixel_split(plane_at(weave->first, 0, y), plane_at(weave->second, 0, y), row,
                    weave->first->width);
    else if (!low_bits)
        memcpy(plane_at(weave->first, 0, y), row, weave->n_samples);
}

static void pack_yuv_row(uint8_t *row, const uint8_t *original, const Weave *weave, int low_bits,
                         int y)
{
    Row aligned, narrow, chroma;
    uint8_t *words = (uintptr_t)row % 2 ? aligned.bytes : row;
    const uint8_t *packed = plane_at(weave->first, 0, y);
    if (weave->second) {
        uint8_t *pairs = weave->luma ? chroma.bytes : low_bits ? narrow.bytes : words;
        pixel_merge(pairs, packed, plane_at(weave->second, 0, y), weave->first->width);
        packed = pairs;
    }
    if (weave->luma) {
        const uint8_t *luma = plane_at(weave->luma, 0, y);
        pixel_merge(words, weave->luma_leads ? luma : packed, weave->luma_leads ? packed : luma,
                    weave->n_samples / 2);
        packed = words;
        int spare = weave->n_samples - 1 - weave->luma_leads;
        if (original)
            words[spare] = original[spare];
    }
    if (low_bits) {
        pixel_patch_wide(words, original, packed, low_bits, weave->n_samples);
        packed = words;
    }
    if (packed != row)
        memcpy(row, packed, weave->n_samples * (low_bits ? 2 : 1));
}

void unpack_band(const Picture *picture, const DerainFrame *original, const DerainFrame *frame,
                 int band)
{
    const Layout *layout = picture->layout;
    const Format *format = layout->format;
    RgbScratch scratch;
    for (int p = 0; p < format_n_planes(format); p++) {
        Weave weave = weave_of(picture, p);
        Rows rows = layout_band_rows(layout, p, band);
        for (int y = rows.first; y < rows.end; y++) {
            const uint8_t *row = frame_row(frame, layout, p, y);
            if (original->data[p])
                row = memcpy(frame_row(original, layout, p, y), row, original->stride[p]);
            if (format->rgb)
                rgb_unpack_row(picture, &scratch, row, y);
            else
                unpack_yuv_row(&weave, format->low_bits, row, y);
        }
    }
}

void pack_band(const DerainFrame *frame, const DerainFrame *original, const Picture *before,
               const Picture *after, int band)
{
    const Layout *layout = before->layout;
    const Format *format = layout->format;
    for (int p = 0; p < format_n_planes(format); p++) {
        Weave weave = weave_of(after, p);
        Rows rows = layout_band_rows(layout, p, band);
        for (int y = rows.first; y < rows.end; y++) {
            uint8_t *row = frame_row(frame, layout, p, y);
            const uint8_t *kept = original->data[p] ? frame_row(original, layout, p, y) : NULL;
            if (kept && after == before) {
                memcpy(row, kept, original->stride[p]);
            } else if (format->rgb) {
                rgb_pack_row(row, kept, before, after, y);
            } else {
                pack_yuv_row(row, kept, &weave, format->low_bits, y);
            }
        }
    }
}

void pack_grey_band(const DerainFrame *frame, const DerainFrame *original, const Picture *grey,
                    int band)
{
    const Layout *layout = grey->layout;
    const Format *format = layout->format;
    pack_band(frame, original, grey, grey, band);
    for (int c = 0; c < format->n_components; c++) {
        const FormatComponent place = format->components[c];
        int plane = format->rgb ? 0 : c;
        Rows rows = layout_band_rows(layout, plane, band);
        for (int y = rows.first; y < rows.end; y++) {
            uint8_t *sample = frame_row(frame, layout, place.plane, y) + place.offset;
            const uint8_t *luma = plane_at(&grey->planes[0], 0, y);
            for (int x = 0; x < grey->planes[plane].width; x++, sample += place.step) {
                int value = (plane ? NEUTRAL_CHROMA : luma[x]) << format->low_bits;
                sample[0] = value;
                if (format->low_bits)
                    sample[1] = value >> 8;
            }
        }
    }
}
