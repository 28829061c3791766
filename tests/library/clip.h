/* Frames in any pixel format, and a whole stream of them through the public API. */
#pragma once

#include "derain.h"
#include "scene.h"

typedef struct {
    DerainVideoInfo info;
    DerainFrame frame;
    uint8_t *memory[3]; /* each plane ends where its allocation ends, for AddressSanitizer */
    DerainReport report;
} Buffer;

/* `padding` bytes follow each row but the last; a negative one also stores the rows bottom up. */
Buffer *buffer_new(const DerainVideoInfo *info, int padding);
void buffer_free(Buffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Buffer, buffer_free)

/* Alpha and the low bits of 10-bit samples hold a pattern. */
void buffer_paint(Buffer *buffer, const Scene *scene);

/* The top 8 bits of a component at a pixel. */
int buffer_sample(const Buffer *buffer, int component, int x, int y);
bool buffer_equal(const Buffer *a, const Buffer *b);

/* The root of the mean squared difference in a component. */
double buffer_distance(const Buffer *a, const Buffer *b, int component);

typedef GPtrArray Clip;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clip, g_ptr_array_unref)

Clip *clip_new(void);
Buffer *clip_frame(const Clip *clip, int index);
Buffer *clip_add(Clip *clip, DerainFormat format, const Scene *scene);
bool clip_equal(const Clip *a, const Clip *b);

/* A slow pan over a landscape, with sensor noise. */
Clip *clip_new_pan(DerainFormat format, int width, int height, int n_frames, Rain rain);

/* Pulls each frame as soon as it is ready. */
Clip *clip_filter(const Clip *input, DerainSettings settings);

/* The default settings with a model of tests/library/models, which stays loaded. */
DerainSettings settings_with_model(const char *name);
