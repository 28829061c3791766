/* What a stream knows about its weather, and so whether to filter at all. */
#pragma once

#include "video/evidence.h"

typedef struct {
    bool raining;
    double level;

    double belief; /* grows with each rainy frame and shrinks with each dry one */
    int n_frames;  /* since the start, counted while it matters */

    double usual_spikes; /* of frames in which the network found no rain */
    int frames_unasked;
} Weather;

/* Starts a frame. */
void weather_advance(Weather *weather);
bool weather_is_awake(const Weather *weather);

/* While idle: whether these spikes are reason to ask the network. */
bool weather_suspects(Weather *weather, Spikes spikes);

/* A frame's evidence: from a video model or, where there is none to ask, from the spikes alone. */
void weather_observe(Weather *weather, Removal removal);
void weather_guess(Weather *weather, Spikes spikes);
