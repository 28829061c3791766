/* Filters one sequence of pictures: a stream's frames, or its top or bottom fields. */
#pragma once

#include "video/history.h"
#include "video/output.h"
#include "video/weather.h"

typedef struct {
    PictureStore store;
    History history;
    Alignment alignment;
    Network *network;
} Track;

void track_init(Track *track, Layout layout);
void track_clear(Track *track);

/* Makes the settings' network ready, which filtering otherwise does. On failure nothing changes. */
bool track_prepare(Track *track, const DerainSettings *settings, GError **error);

/* Cuts the next picture off from those before it. */
void track_forget(Track *track);

typedef struct {
    Output output;
    Picture *next; /* NULL if there is none to use */
    bool alone;    /* all that the stream has shown */
    NnBudget budget;
    Weather *weather;
    DerainReport *report; /* for the times, and for running out of time */
} TrackJob;

void track_filter(Track *track, const TrackJob *job);
