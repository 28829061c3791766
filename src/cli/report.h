/* What became of one input file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    OUTCOME_DONE,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
} Outcome;

typedef struct {
    int stream, width, height;
    const char *encoder;
    int64_t frames, rainy_frames;
    double duration;
    GArray *rain_levels; /* of RainSecond */
} TrackReport;

typedef struct {
    int64_t second; /* since the track's first frame */
    int frames;
    double mean;
} RainSecond;

typedef struct {
    const char *input, *output;
    Outcome outcome;
    GError *error;
    GPtrArray *warnings; /* of strings */
    GPtrArray *tracks;   /* of TrackReport */
    bool cut_off;
    double elapsed;
} Report;

Report *report_new(const char *input, const char *output);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Any thread may warn. A warning that was given before is not repeated. */
void report_warn(Report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define report_lost(report, ...) report_warn(report, "not kept: " __VA_ARGS__)

TrackReport *report_add_track(Report *report, int stream, int width, int height);
void report_frame(TrackReport *track, double duration, double rain_level, bool raining);
int64_t report_count_frames(const Report *report);

/* One line on standard error, whatever bytes a file's name or tags hold. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error, or else the warnings. */
void report_print(const Report *report);
