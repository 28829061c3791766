#include "video/weather.h"

#include <math.h>

#define AWAKE_FRAMES 5 /* at the start, whatever the evidence */

/* Shares of tiles. In nearly all dry training clips the network sees rain in none, and in each
 * rainy one but the faintest in 2% or more. */
#define RAIN_STARTS 0.01
#define RAIN_GOES_ON 0.005

/* Busy dry scenes have as many spikes as drizzle has, so it is a rise that calls the network. */
#define FEWEST_SPIKES 0.01
#define SPIKES_RISE 0.025
#define ASK_EVERY_FRAMES 15 /* for rain that sets in too slowly to show as a rise */

/* In frames without any rain, each of which takes 1 away. */
#define STRONGEST_VOTE 2
#define RAINING_BELIEF 4
#define MOST_BELIEF 45

/* The level is logarithmic in the luma removed, from the faintest drizzle to a downpour. */
#define DRIZZLE 0.01
#define DOWNPOUR 3
#define LEVEL_SMOOTHING 0.15
#define LOWEST_LEVEL 0.005

void weather_advance(Weather *weather)
{
    weather->n_frames = MIN(weather->n_frames, AWAKE_FRAMES) + 1;
}

bool weather_is_awake(const Weather *weather)
{
    return weather->belief > 0 || weather->n_frames <= AWAKE_FRAMES;
}

bool weather_suspects(Weather *weather, Spikes spikes)
{
    double rise = spikes.bright - weather->usual_spikes;
    bool ask = rise >= SPIKES_RISE ||
               (spikes.bright >= FEWEST_SPIKES && ++weather->frames_unasked >= ASK_EVERY_FRAMES);
    if (ask) {
        /* If this is rain, the next observation takes it back. */
        weather->usual_spikes += rise / 2;
        weather->frames_unasked = 0;
    } else if (rise < 0) {
        weather->usual_spikes += rise / 16;
    }
    return ask;
}

void weather_observe(Weather *weather, Removal removal)
{
    double vote = removal.spread / (weather->raining ? RAIN_GOES_ON : RAIN_STARTS) - 1;
    weather->belief = fmin(fmax(weather->belief + fmin(vote, STRONGEST_VOTE), 0), MOST_BELIEF);
    weather->raining = weather->raining ? weather->belief > 0 : weather->belief >= RAINING_BELIEF;
    if (vote > 0)
        weather->usual_spikes = 0;

    double level = fmin(log1p(removal.amount / DRIZZLE) / log1p(DOWNPOUR / DRIZZLE), 1);
    weather->level += LEVEL_SMOOTHING * ((weather->raining ? level : 0) - weather->level);
    if (!weather->raining && weather->level < LOWEST_LEVEL)
        weather->level = 0;
}

/* Coarser than the network's judgement: it misses drizzle among moving leaves. */
void weather_guess(Weather *weather, Spikes spikes)
{
    double excess = fmax(spikes.bright - 2 * spikes.dark, 0);
    weather_observe(weather, (Removal){excess / 2, DOWNPOUR * excess * excess});
}
