/* A fixed camera's view, with or without rain, drawn in any of the element's formats. */
#pragma once

#include <gst/video/video.h>
#include <stdbool.h>

/* The same `index` always gives the same picture. */
void frame_draw(GstVideoFrame *frame, int index, bool rain);

/* In the default layout, with padding zeroed and no timestamps. */
GstBuffer *frame_new(const GstVideoInfo *info, int index, bool rain);

/* A buffer probe that draws the rainy scene over a test source's frames. */
GstPadProbeReturn frame_draw_probe(GstPad *pad, GstPadProbeInfo *probe, gpointer data);

/* The mean absolute difference of one component, in its own units. */
double frames_distance(const GstVideoInfo *info, GstBuffer *a, GstBuffer *b, int component);
bool frames_equal(const GstVideoInfo *info, GstBuffer *a, GstBuffer *b);
