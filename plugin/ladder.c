#include "ladder.h"

#define SMOOTHING 8       /* frames over which the load is averaged */
#define MAX_BACKLOG 2.0   /* frames: what the default queue holds besides the lookahead */
#define LATE_BACKLOG 0.25 /* frames added by each one that the sink finds late */
#define OVERTIME 0.5      /* frames past the backlog that fits: a mild overload never gets there */
#define UNFINISHED 1.5    /* what a frame would have taken, over the time at which we gave up */
#define LEAST_GAIN 0.25   /* frames made up by an unfiltered one, however slow downstream is */
#define MAX_DELAY 8.0     /* frames: after a longer stall a camera has lost the rest */
#define COMFORTABLE 0.75  /* the load that a step is chosen for */
#define NEGLIGIBLE 0.1    /* below this load, a lower step would not help */
#define HOPELESS 1.5      /* a step that has failed is seldom tried again at this expected load */
#define EASED 0.75        /* a step's load has fallen to this share: the machine has freed up */

#define HOLD (5 * GST_SECOND) /* before any climb: flicker trips motion detectors */
#define MAX_HOLD (60 * GST_SECOND)
#define HOPELESS_HOLD (600 * GST_SECOND)
#define HOLD_GROWTH 4            /* for each climb that fails */
#define LASTED (60 * GST_SECOND) /* a climb that holds this long has not failed */

const char *step_name(Step step)
{
    static const char *const NAMES[STEP_COUNT] = {"as-set", "light", "one-stage", "half-size",
                                                  "unfiltered"};
    return NAMES[step];
}

void ladder_apply(Step step, DerainSettings *settings)
{
    if (step >= STEP_LIGHT) {
        settings->network = DERAIN_NETWORK_LIGHT;
        settings->model = NULL;
    }
    if (step >= STEP_ONE_STAGE)
        settings->stages = 1;
    if (step >= STEP_HALF_SIZE)
        settings->half_size = true;
    if (step >= STEP_UNFILTERED) {
        settings->strength = 0;
        settings->view = DERAIN_VIEW_OUTPUT;
    }
}

bool ladder_same_cost(const DerainSettings *a, const DerainSettings *b)
{
    return a->network == b->network && a->model == b->model && a->stages == b->stages &&
           a->detail_recovery == b->detail_recovery && a->n_threads == b->n_threads;
}

/* A first guess at a step's time as a share of the one above. It is 1 if the step changes nothing,
 * and such a step is never taken. */
static double guess_share(Step step, const DerainSettings *settings)
{
    switch (step) {
    case STEP_LIGHT:
        return settings->model ? 0.125 : settings->network == DERAIN_NETWORK_FULL ? 0.35 : 1;
    case STEP_ONE_STAGE:
        return 3.0 / (MAX(settings->stages, 1) + 2);
    case STEP_HALF_SIZE:
        return 0.4;
    default:
        return 0;
    }
}

/* Goes straight to the step that should fit, since every slow frame on the way would add delay.
 * After a failed climb that is the one that we left. */
static void descend(Ladder *ladder, const DerainSettings *settings)
{
    bool failed_climb = ladder->below != STEP_AS_SET && ladder->held < LASTED;
    Step step = ladder->step;
    double load = ladder->load, above, share;
    do {
        above = load;
        share = guess_share(++step, settings);
        load *= share;
    } while (failed_climb ? step < ladder->below : load > COMFORTABLE || share == 1);

    *ladder = (Ladder){
        .step = step,
        .backlog = MAX_BACKLOG - 1, /* one frame's grace, as the step's first frame makes a plan */
        .delay = ladder->delay,
        .catching_up = ladder->delay > MAX_BACKLOG + 1,
        .load_above = above,
        .failures = ladder->failures + failed_climb,
    };
}

/* When the machine frees up, this step gets faster and so would the one above. Copying says too
 * little about filtering, so from the bottom we can only try, and this gives 0. */
static double expected_above(const Ladder *ladder)
{
    if (ladder->step == STEP_UNFILTERED || ladder->load_before <= 0)
        return 0;
    return ladder->load_above * ladder->load / ladder->load_before;
}

static bool has_eased(const Ladder *ladder)
{
    double expected = expected_above(ladder);
    return expected > 0 && expected < MIN(COMFORTABLE, EASED * ladder->load_above);
}

static void climb(Ladder *ladder, const DerainSettings *settings)
{
    Step step = ladder->step - 1;
    while (step > STEP_AS_SET && guess_share(step, settings) == 1)
        step--;
    guint failures = has_eased(ladder) ? 0 : ladder->failures;
    *ladder = (Ladder){.step = step, .below = ladder->step, .failures = failures};
}

static bool may_climb(const Ladder *ladder)
{
    if (ladder->step == STEP_AS_SET || ladder->held < HOLD || ladder->delay > 0 ||
        ladder->load > COMFORTABLE)
        return false;
    if (has_eased(ladder))
        return true;
    if (expected_above(ladder) > HOPELESS && ladder->failures > 0)
        return ladder->held >= HOPELESS_HOLD;

    GstClockTime hold = HOLD;
    for (guint i = 0; i < ladder->failures && hold < MAX_HOLD; i++)
        hold *= HOLD_GROWTH;
    return ladder->held >= MIN(hold, MAX_HOLD);
}

Step ladder_next_step(const Ladder *ladder)
{
    return ladder->catching_up ? STEP_UNFILTERED : ladder->step;
}

GstClockTime ladder_time_limit(const Ladder *ladder, GstClockTime interval, guint room)
{
    double frames = 1 + MAX(room, MAX_BACKLOG) + OVERTIME - ladder->backlog;
    return (GstClockTime)(frames * (double)interval);
}

void ladder_update(Ladder *ladder, const DerainSettings *settings, const Effort *effort)
{
    double load = (double)effort->filter / (double)effort->interval;
    double excess = load + (double)effort->downstream / (double)effort->interval - 1;
    if (!effort->paced)
        excess = MIN(excess, -LATE_BACKLOG);
    if (effort->late)
        excess = MAX(excess, LATE_BACKLOG);

    ladder->held += effort->interval;
    if (ladder->catching_up) {
        ladder->delay = MAX(ladder->delay + MIN(excess, -LEAST_GAIN), 0);
        ladder->catching_up = ladder->delay > 0;
        ladder->backlog = 0;
        return;
    }
    ladder->delay = CLAMP(ladder->delay + excess, 0, MAX_DELAY);
    if (effort->out_of_time) {
        ladder->load = MAX(load * UNFINISHED, ladder->load);
        descend(ladder, settings);
        ladder->catching_up = true;
        return;
    }

    ladder->frames = MIN(ladder->frames + 1, 2 * SMOOTHING + 1);
    ladder->load += (load - ladder->load) / MIN(ladder->frames, SMOOTHING);
    ladder->backlog = CLAMP(ladder->backlog + excess, 0, MAX_BACKLOG);
    if (ladder->frames <= 2 * SMOOTHING)
        ladder->load_before = ladder->load;
    if (ladder->below != STEP_AS_SET && ladder->held >= LASTED)
        ladder->failures = 0;

    if (ladder->backlog >= MAX_BACKLOG && ladder->step != STEP_UNFILTERED &&
        ladder->load > NEGLIGIBLE)
        descend(ladder, settings);
    else if (may_climb(ladder))
        climb(ladder, settings);
}
