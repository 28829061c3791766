#include "clip.h"

#include "video/format.h"

#include <math.h>
#include <string.h>

Buffer *buffer_new(const DerainVideoInfo *info, int padding)
{
    const Format *format = format_get(info->format);
    Buffer *buffer = g_new0(Buffer, 1);
    buffer->info = *info;
    for (int p = 0; p < format_n_planes(format); p++) {
        ptrdiff_t bytes = format_row_bytes(format, p, info->width), stride = bytes + ABS(padding);
        ptrdiff_t last_row = stride * (format_rows(format, p, info->height) - 1);
        buffer->memory[p] = g_malloc0(last_row + bytes);
        buffer->frame.data[p] = buffer->memory[p] + (padding < 0 ? last_row : 0);
        buffer->frame.stride[p] = padding < 0 ? -stride : stride;
    }
    return buffer;
}

void buffer_free(Buffer *buffer)
{
    for (int p = 0; p < 3; p++)
        g_free(buffer->memory[p]);
    g_free(buffer);
}

static uint8_t *row(const Buffer *buffer, int plane, int y)
{
    return buffer->frame.data[plane] + y * buffer->frame.stride[plane];
}

static uint8_t *address(const Buffer *buffer, int component, int x, int y)
{
    const Format *format = format_get(buffer->info.format);
    const FormatComponent *place = &format->components[component];
    if (component) {
        x >>= format->chroma_shift_x;
        y >>= format->chroma_shift_y;
    }
    return row(buffer, place->plane, y) + place->offset + x * place->step;
}

int buffer_sample(const Buffer *buffer, int component, int x, int y)
{
    int low_bits = format_get(buffer->info.format)->low_bits;
    const uint8_t *bytes = address(buffer, component, x, y);
    return low_bits ? (bytes[0] | bytes[1] << 8) >> low_bits : bytes[0];
}

static int scene_sample(const Scene *scene, bool rgb, int component, int index)
{
    if (!rgb)
        return scene->planes[component][index];
    int luma = scene->planes[0][index];
    int red = scene->planes[2][index] - 128, blue = scene->planes[1][index] - 128;
    int value = luma + (int[]){red, -(77 * red + 29 * blue) / 150, blue}[component];
    return CLAMP(value, 0, 255);
}

void buffer_paint(Buffer *buffer, const Scene *scene)
{
    const Format *format = format_get(buffer->info.format);
    for (int p = 0; p < format_n_planes(format); p++) {
        int bytes = format_row_bytes(format, p, scene->width);
        for (int y = 0; y < format_rows(format, p, scene->height); y++)
            for (int i = 0; i < bytes; i++)
                row(buffer, p, y)[i] = i * 7 + y * 3;
    }
    for (int c = 0; c < format->n_components; c++) {
        for (int y = 0; y < scene->height; y += c ? 1 << format->chroma_shift_y : 1) {
            for (int x = 0; x < scene->width; x += c ? 1 << format->chroma_shift_x : 1) {
                uint8_t *bytes = address(buffer, c, x, y);
                int value = scene_sample(scene, format->rgb, c, y * scene->width + x);
                if (format->low_bits) {
                    value = (value << 2 | ((x + y) & 3)) << (format->low_bits - 2);
                    bytes[1] = value >> 8;
                }
                bytes[0] = value;
            }
        }
    }
}

bool buffer_equal(const Buffer *a, const Buffer *b)
{
    const Format *format = format_get(a->info.format);
    for (int p = 0; p < format_n_planes(format); p++)
        for (int y = 0; y < format_rows(format, p, a->info.height); y++)
            if (memcmp(row(a, p, y), row(b, p, y), format_row_bytes(format, p, a->info.width)) != 0)
                return false;
    return true;
}

double buffer_distance(const Buffer *a, const Buffer *b, int component)
{
    double sum = 0;
    for (int y = 0; y < a->info.height; y++) {
        for (int x = 0; x < a->info.width; x++) {
            int step = buffer_sample(a, component, x, y) - buffer_sample(b, component, x, y);
            sum += step * step;
        }
    }
    return sqrt(sum / a->info.width / a->info.height);
}

Clip *clip_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)buffer_free);
}

Buffer *clip_frame(const Clip *clip, int index)
{
    g_assert_cmpuint(index, <, clip->len);
    return clip->pdata[index];
}

Buffer *clip_add(Clip *clip, DerainFormat format, const Scene *scene)
{
    Buffer *buffer = buffer_new(&(DerainVideoInfo){format, scene->width, scene->height, false}, 0);
    buffer_paint(buffer, scene);
    g_ptr_array_add(clip, buffer);
    return buffer;
}

bool clip_equal(const Clip *a, const Clip *b)
{
    bool equal = a->len == b->len;
    for (guint i = 0; equal && i < a->len; i++)
        equal = buffer_equal(a->pdata[i], b->pdata[i]);
    return equal;
}

Clip *clip_new_pan(DerainFormat format, int width, int height, int n_frames, Rain rain)
{
    Clip *clip = clip_new();
    for (int i = 0; i < n_frames; i++) {
        g_autoptr(Scene) scene = scene_new(width, height, 1, 1.5 * i, 0.25 * i);
        scene_add_rain(scene, rain, i);
        scene_add_noise(scene, 1, i);
        clip_add(clip, format, scene);
    }
    return clip;
}

Clip *clip_filter(const Clip *input, DerainSettings settings)
{
    const DerainVideoInfo *info = &clip_frame(input, 0)->info;
    g_autoptr(GError) error = NULL;
    DerainFilter *filter = derain_filter_new(info, &error);
    g_assert_no_error(error);
    derain_filter_configure(filter, &settings, &error);
    g_assert_no_error(error);

    Clip *output = clip_new();
    for (guint i = 0; i < input->len; i++) {
        derain_filter_push(filter, &clip_frame(input, i)->frame);
        if (i + 1 == input->len)
            derain_filter_drain(filter);
        while (derain_filter_ready(filter)) {
            Buffer *buffer = buffer_new(info, 0);
            g_assert_true(derain_filter_pull(filter, &buffer->frame, &buffer->report));
            g_ptr_array_add(output, buffer);
        }
    }
    derain_filter_free(filter);
    g_assert_cmpuint(output->len, ==, input->len);
    return output;
}

DerainSettings settings_with_model(const char *name)
{
    g_autofree char *file = g_strconcat(name, ".onnx", NULL);
    g_autofree char *path = g_build_filename(TEST_MODELS, file, NULL);
    g_autoptr(GError) error = NULL;
    DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
    settings.model = derain_model_load(path, &error);
    g_assert_no_error(error);
    return settings;
}
