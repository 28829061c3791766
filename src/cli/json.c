#include "json.h"

#include "derain.h"

#include <inttypes.h>
#include <stdio.h>

static void print_string(const char *before, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    printf("%s\"", before);
    for (const char *c = valid; *c; c++) {
        if (g_ascii_iscntrl(*c) || *c == '"' || *c == '\\')
            printf("\\u%04x", *c);
        else
            putchar(*c);
    }
    putchar('"');
}

static void print_track(const TrackReport *track)
{
    printf("{\"stream\": %d, \"width\": %d, \"height\": %d", track->stream, track->width,
           track->height);
    print_string(", \"encoder\": ", track->encoder);
    printf(", \"frames\": %" PRId64 ", \"rainy_frames\": %" PRId64 ", \"duration\": %.3f",
           track->frames, track->rainy_frames, track->duration);
    printf(", \"rain_level\": [");
    for (guint i = 0; i < track->rain_levels->len; i++) {
        const RainSecond *level = &g_array_index(track->rain_levels, RainSecond, i);
        printf("%s{\"time\": %" PRId64 ", \"level\": %.3f}", i ? ", " : "", level->second,
               level->mean);
    }
    printf("]}");
}

static void print_file(const Report *report)
{
    static const char *const outcomes[] = {"done", "skipped", "failed"};
    print_string("{\"input\": ", report->input);
    print_string(", \"output\": ", report->output);
    print_string(", \"status\": ", outcomes[report->outcome]);
    if (report->error)
        print_string(", \"error\": ", report->error->message);
    if (report->outcome == OUTCOME_DONE) {
        const int64_t frames = report_count_frames(report);
        printf(", \"frames\": %" PRId64 ", \"seconds\": %.3f, \"fps\": %.1f, \"cut_off\": %s",
               frames, report->elapsed, frames / MAX(report->elapsed, 1e-6),
               report->cut_off ? "true" : "false");
        printf(", \"warnings\": [");
        for (guint i = 0; i < report->warnings->len; i++)
            print_string(i ? ", " : "", report->warnings->pdata[i]);
        printf("], \"tracks\": [");
        for (guint i = 0; i < report->tracks->len; i++) {
            printf("%s", i ? ", " : "");
            print_track(report->tracks->pdata[i]);
        }
        putchar(']');
    }
    putchar('}');
}

void json_print(const GPtrArray *reports, const char *tag)
{
    print_string("{\"version\": ", derain_version());
    print_string(", \"tag\": ", tag);
    printf(", \"files\": [");
    for (guint i = 0; i < reports->len; i++) {
        printf("%s", i ? ", " : "");
        print_file(reports->pdata[i]);
    }
    printf("]}\n");
}
