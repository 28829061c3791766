#include "video/format.h"

#include "video/plane.h"

/* clang-format off */
static const Format formats[DERAIN_FORMAT_COUNT] = {
#define FORMAT(id, ...) [DERAIN_FORMAT_##id] = {.name = #id, __VA_ARGS__}
    /*                   plane, offset and step of each   subsampling */
    FORMAT(I420,      3, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}, 1, 1),
    FORMAT(YV12,      3, {{0, 0, 1}, {2, 0, 1}, {1, 0, 1}}, 1, 1),
    FORMAT(NV12,      3, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}, 1, 1),
    FORMAT(NV21,      3, {{0, 0, 1}, {1, 1, 2}, {1, 0, 2}}, 1, 1),
    FORMAT(Y42B,      3, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}, 1, 0),
    FORMAT(NV16,      3, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}, 1, 0),
    FORMAT(Y444,      3, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}, 0, 0),
    FORMAT(YUY2,      3, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}, 1, 0),
    FORMAT(UYVY,      3, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}, 1, 0),
    FORMAT(GRAY8,     1, {{0, 0, 1}}),
    FORMAT(RGB,       3, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}, .rgb = true),
    FORMAT(BGR,       3, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}, .rgb = true),
    FORMAT(RGBA,      3, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}, .rgb = true),
    FORMAT(BGRA,      3, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}, .rgb = true),
    FORMAT(ARGB,      3, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}, .rgb = true),
    FORMAT(ABGR,      3, {{0, 3, 4}, {0, 2, 4}, {0, 1, 4}}, .rgb = true),
    FORMAT(RGBX,      3, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}, .rgb = true),
    FORMAT(BGRX,      3, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}, .rgb = true),
    FORMAT(XRGB,      3, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}, .rgb = true),
    FORMAT(XBGR,      3, {{0, 3, 4}, {0, 2, 4}, {0, 1, 4}}, .rgb = true),
    FORMAT(I420_10LE, 3, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}, 1, 1, .low_bits = 2),
    FORMAT(I422_10LE, 3, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}, 1, 0, .low_bits = 2),
    FORMAT(Y444_10LE, 3, {{0, 0, 2}, {1, 0, 2}, {2, 0, 2}}, 0, 0, .low_bits = 2),
    FORMAT(P010_10LE, 3, {{0, 0, 2}, {1, 0, 4}, {1, 2, 4}}, 1, 1, .low_bits = 8),
#undef FORMAT
};
/* clang-format on */

const Format *format_get(DerainFormat format)
{
    return &formats[format];
}

int format_n_planes(const Format *format)
{
    int last = 0;
    for (int c = 0; c < format->n_components; c++)
        last = MAX(last, format->components[c].plane);
    return last + 1;
}

int format_row_bytes(const Format *format, int plane, int width)
{
    int bytes = 0;
    for (int c = 0; c < format->n_components; c++) {
        const FormatComponent *component = &format->components[c];
        if (component->plane == plane)
            bytes = MAX(bytes, component->step * halved(width, c ? format->chroma_shift_x : 0));
    }
    return bytes;
}

int format_rows(const Format *format, int plane, int height)
{
    return halved(height, plane ? format->chroma_shift_y : 0);
}
