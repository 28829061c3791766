/* One set of caps and the filter for it, shared by both sides of the queue. */
#pragma once

#include <gst/video/video.h>

#include "derain.h"

typedef struct {
    GstCaps *caps;
    GstVideoInfo info;
    DerainFilter *filter;
} Stream;

/* All the caps that a stream can have. */
GstCaps *stream_template_caps(void);

Stream *stream_new(GstCaps *caps, GError **error);
Stream *stream_ref(Stream *stream);
void stream_unref(Stream *stream);

/* As gst_video_frame_map(), but it also fails if a plane ends before the picture does. */
bool stream_map(Stream *stream, GstBuffer *buffer, GstMapFlags flags, GstVideoFrame *mapped);

/* The library's view of a mapped frame. */
DerainFrame stream_frame(const GstVideoFrame *mapped);
