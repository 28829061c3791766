/* libderain on libav's frames, in any pixel format. */
#pragma once

#include "derain.h"
#include "libav.h"

/* A decoder counts its padding too. */
#define FILTER_MAX_PIXELS ((DERAIN_MAX_SIZE + 64) * DERAIN_MAX_SIZE)

typedef struct Filter Filter;

bool filter_check_size(int width, int height, GError **error);

/* For frames of the size and format of `like`. */
Filter *filter_new(const AVFrame *like, const DerainSettings *settings, GError **error);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

bool filter_accepts(const Filter *filter, const AVFrame *frame);
bool filter_push(Filter *filter, const AVFrame *frame, GError **error);
void filter_drain(Filter *filter);

/* The next frame, with its source's properties, or NULL if none is ready. */
AVFrame *filter_pull(Filter *filter, DerainReport *report);
