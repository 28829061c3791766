/* The steps of quality for overload=degrade, and when to take them. It reads no clock: time passes
 * as frames' intervals are reported. A zeroed Ladder is at the top. */
#pragma once

#include <gst/gst.h>

#include "derain.h"

/* Each step includes those before it. */
typedef enum {
    STEP_AS_SET,
    STEP_LIGHT,
    STEP_ONE_STAGE,
    STEP_HALF_SIZE,
    STEP_UNFILTERED,
    STEP_COUNT,
} Step;

/* What one frame took. */
typedef struct {
    GstClockTime interval;   /* what it could have taken */
    GstClockTime filter;     /* in the filter */
    GstClockTime downstream; /* in other elements' work on our thread */
    bool out_of_time;        /* the filter gave up at its limit */
    bool late;               /* says the sink */
    bool paced;              /* the source is live; otherwise only lateness matters */
} Effort;

/* A load is the filter's time as a share of the frame interval. */
typedef struct {
    Step step;
    GstClockTime held;  /* how long this step has lasted */
    guint frames;       /* at this step */
    double load;        /* smoothed */
    double delay;       /* frames by which we have fallen behind */
    double backlog;     /* as much of that as counts against this step */
    bool catching_up;   /* frames pass unfiltered until the delay is made up */
    double load_above;  /* of the step above, when this one began */
    double load_before; /* of this step, soon after it began */
    Step below;         /* that we climbed from; STEP_AS_SET if we did not */
    guint failures;     /* climbs in a row that did not last */
} Ladder;

const char *step_name(Step step);
void ladder_apply(Step step, DerainSettings *settings);

/* Whether two settings take the same time on every step. */
bool ladder_same_cost(const DerainSettings *a, const DerainSettings *b);

/* The step for the next frame. */
Step ladder_next_step(const Ladder *ladder);

/* How long a live source's next frame may take, if `room` frames can queue up meanwhile. */
GstClockTime ladder_time_limit(const Ladder *ladder, GstClockTime interval, guint room);

/* Takes in a frame's effort, and may change the step. `settings` are those of the top step. */
void ladder_update(Ladder *ladder, const DerainSettings *settings, const Effort *effort);
