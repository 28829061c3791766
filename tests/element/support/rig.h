/* The element in a GstHarness, driven by scripts and watched by a log.
 *
 * A script is words with spaces between them. A number is that frame of the scene, and a prefix
 * flags it: `!` DISCONT, `_` GAP. The other words are events and queries, by GStreamer's names;
 * `flush` is both of its events. The log names what left the element in the same words. */
#pragma once

#include <gst/check/gstharness.h>

#include "frames.h"
#include "program.h"

#define PERIOD (40 * GST_MSECOND)
#define VIDEO(format, width, height)                                                               \
    "video/x-raw, framerate=25/1, format=" #format ", width=" #width ", height=" #height
#define SMALL VIDEO(I420, 128, 96)

typedef struct {
    GstHarness *harness;
    GstElement *element;
    GstPad *srcpad;
    GstBus *bus;
    GstVideoInfo info;
    bool dry;
    int flow; /* what downstream returns for a frame; atomic */
    gulong stall;
    GAsyncQueue *log;
} Rig;

/* Upstream is a file unless `live`. With caps, the stream is started and the log is left empty. */
Rig *rig_new_full(const char *properties, const char *caps, bool live);
Rig *rig_new(const char *properties);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

void rig_set_caps(Rig *rig, const char *text);
GstBuffer *rig_frame(Rig *rig, int index);
GstFlowReturn rig_push(Rig *rig, int index);
void rig_play(Rig *rig, const char *script);

/* Plays frames first to last. */
void rig_play_range(Rig *rig, int first, int last);

/* Waits for exactly these words to come next in the log. */
void rig_expect(Rig *rig, const char *words);
void rig_expect_silence(Rig *rig);

/* Downstream takes no frame until rig_resume(), or a flush. The frame that waits is logged. */
void rig_stall(Rig *rig);
void rig_resume(Rig *rig);

/* Waits for the next message of that type, and skips others. */
GstMessage *rig_message(Rig *rig, GstMessageType type);
/* The text of the next error or warning. */
char *rig_complaint(Rig *rig, GstMessageType type);
int rig_count_messages(Rig *rig, GstMessageType type);

/* A call that blocks, on a thread of its own. Joining returns its result. */
GThread *rig_push_async(Rig *rig, int index);
GThread *rig_drain_async(Rig *rig);
