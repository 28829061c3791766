#include "video/weather.h"

#include <math.h>
#include <stdio.h>

#define AWAKE_FRAMES 5 /* at the start, whatever the evidence */

#define SUSPECT_SPIKES 0.02
#define RAIN_SPIKES 0.04

#define RAINING_BELIEF 3
#define MOST_BELIEF 45 /* so long rain is waited for through this many dry frames */
#define LEVEL_SMOOTHING 0.15

bool weather_is_awake(const Weather *weather)
{
    return weather->belief > 0 || weather->n_frames <= AWAKE_FRAMES;
}

bool weather_suspects(double spikes)
{
    return spikes >= SUSPECT_SPIKES;
}

void weather_skip(Weather *weather)
{
    weather->n_frames = MIN(weather->n_frames, AWAKE_FRAMES) + 1;
}

void weather_observe(Weather *weather, double spikes, const Removal *removal)
{
    weather_skip(weather);
    double vote = spikes / RAIN_SPIKES - 1;
    weather->belief = CLAMP(weather->belief + CLAMP(vote, -1, 1), 0, MOST_BELIEF);
    weather->raining =
        weather->belief >= RAINING_BELIEF || (weather->raining && weather->belief > 0);
    double level = weather->raining ? CLAMP(spikes, 0, 1) : 0;
    weather->level += LEVEL_SMOOTHING * (level - weather->level);
    (void)removal;
}
