/* What every C program among the element's tests and benchmarks begins and ends with. */
#pragma once

#include <gst/gst.h>

/* Starts GStreamer with the plugin of this build. */
void program_init(void);

/* For a test's main(). Any GLib warning is fatal, and so is an object that the leaks tracer finds.
 */
void tests_init(int *argc, char ***argv);
int tests_run(void);

G_GNUC_PRINTF(1, 2) GstElement *launch(const char *format, ...);

/* The pipeline keeps it alive. */
GstElement *child(GstElement *pipeline, const char *name);

void add_probe(GstElement *element, const char *pad, GstPadProbeType type,
               GstPadProbeCallback callback, gpointer data);

/* Waits for the change to complete. */
void set_state(GstElement *element, GstState state);

/* Waits for a message of that type. An error fails the program. */
void await_message(GstElement *pipeline, GstMessageType type);

/* A counter of the `stats` property. */
guint64 stats_count(GstElement *derain, const char *field);

double resident_megabytes(void);
