/* What a stream knows about its weather, and so whether to filter at all. */
#pragma once

#include "video/evidence.h"

typedef struct {
    double belief; /* grows with each rainy frame and shrinks with each dry one */
    int n_frames;  /* since the start, counted until it has stopped mattering */
    bool raining;
    double level;
} Weather;

bool weather_is_awake(const Weather *weather);

/* Whether these spikes are reason to ask the network while idle. */
bool weather_suspects(double spikes);

/* Each frame takes one of these. `removal` is NULL if no video model has run. */
void weather_observe(Weather *weather, double spikes, const Removal *removal);
void weather_skip(Weather *weather);
