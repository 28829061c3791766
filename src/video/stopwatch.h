/* Times the steps of a frame. */
#pragma once

#include <glib.h>

typedef gint64 Stopwatch;

static inline Stopwatch stopwatch_start(void)
{
    return g_get_monotonic_time();
}

/* The seconds since the start or the last lap. */
static inline double stopwatch_lap(Stopwatch *watch)
{
    Stopwatch before = *watch;
    *watch = stopwatch_start();
    return (double)(*watch - before) / G_USEC_PER_SEC;
}
