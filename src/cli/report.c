#include "report.h"

#include <stdio.h>

#define MAX_WARNINGS 100 /* a damaged file can have a million boxes to warn of */

static void free_track(void *data)
{
    TrackReport *track = data;
    g_array_unref(track->rain_levels);
    g_free(track);
}

Report *report_new(const char *input, const char *output)
{
    Report *report = g_new0(Report, 1);
    report->input = input;
    report->output = output;
    report->warnings = g_ptr_array_new_with_free_func(g_free);
    report->tracks = g_ptr_array_new_with_free_func(free_track);
    return report;
}

void report_free(Report *report)
{
    g_clear_error(&report->error);
    g_ptr_array_unref(report->warnings);
    g_ptr_array_unref(report->tracks);
    g_free(report);
}

void report_warn(Report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    static GMutex lock;
    g_mutex_lock(&lock);
    if (report->warnings->len == MAX_WARNINGS)
        g_ptr_array_add(report->warnings, g_strdup("further warnings are left out"));
    if (report->warnings->len < MAX_WARNINGS &&
        !g_ptr_array_find_with_equal_func(report->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(report->warnings, g_steal_pointer(&text));
    g_mutex_unlock(&lock);
}

TrackReport *report_add_track(Report *report, int stream, int width, int height)
{
    TrackReport *track = g_new(TrackReport, 1);
    *track = (TrackReport){.stream = stream,
                           .width = width,
                           .height = height,
                           .rain_levels = g_array_new(FALSE, FALSE, sizeof(RainSecond))};
    g_ptr_array_add(report->tracks, track);
    return track;
}

void report_frame(TrackReport *track, double duration, double rain_level, bool raining)
{
    GArray *levels = track->rain_levels;
    const RainSecond now = {.second = (int64_t)MIN(track->duration + 1e-6, G_MAXINT32)};
    if (!levels->len || g_array_index(levels, RainSecond, levels->len - 1).second != now.second)
        g_array_append_val(levels, now);
    RainSecond *last = &g_array_index(levels, RainSecond, levels->len - 1);
    last->frames++;
    last->mean += (rain_level - last->mean) / last->frames;

    track->frames++;
    track->rainy_frames += raining;
    track->duration += duration;
}

int64_t report_count_frames(const Report *report)
{
    int64_t frames = 0;
    for (guint i = 0; i < report->tracks->len; i++)
        frames += ((const TrackReport *)report->tracks->pdata[i])->frames;
    return frames;
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GString) line = g_string_new("derain: ");
    for (const char *c = text; *c; c++) {
        if (g_ascii_iscntrl(*c))
            g_string_append_printf(line, "\\x%02x", *c);
        else
            g_string_append_c(line, *c);
    }
    fprintf(stderr, "%s\n", line->str);
}

void report_print(const Report *report)
{
    if (report->error) {
        print_line("%s: %s", report->input, report->error->message);
        return;
    }
    for (guint i = 0; i < report->warnings->len; i++)
        print_line("%s: %s", report->input, (const char *)report->warnings->pdata[i]);
}
