#include "video/motion.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "dsp/motion_kernels.h"

#define COARSEST (MOTION_LEVELS - 1)
#define COARSEST_RANGE 4
#define MAX_DESCENT 6
#define MAX_REACH 1000 /* pixels, which keeps a doubled vector within 16 bits */

/* Rain matches other rain by chance, so leaving the expected vector has to pay: by a share of the
 * difference, by a fixed sum, and by a sum for each pixel of distance. */
#define DETOUR_SHARE 14 /* of 128 */
#define DETOUR_COST 64
#define DISTANCE_COST 6
/* Slow snow moves as one, and matches well. Before a fixed camera any motion has to pay a further
 * share, and falling a larger one. */
#define MOVING_SHARE 24
#define FALLING_SHARE 44
#define FIXED_PERCENT 60 /* of the vectors */
/* A match this close is within noise, and ends the search. */
#define GOOD_SAD 192
/* The squared gradient at which a block's own evidence counts as much as its neighbours'. */
#define PRIOR_WEIGHT 1200
/* Less motion than this, in sixteenths, is a fixed camera's noise. */
#define STILL 2
#define FINEST_STILL 1 /* a hand-held camera drifts as slowly, and sharp detail shows it */
/* Gradients over two pixels would make this 32. They miss fine detail, so that step overshoots. */
#define STEP_GAIN 24
#define DARK_LEVELS 2

void motion_pyramid_init(MotionPyramid *pyramid, int width, int height)
{
    pyramid->levels[0] = (Plane){0};
    plane_init(&pyramid->dark, width, height);
    for (int i = 1; i < MOTION_LEVELS; i++)
        plane_init(&pyramid->levels[i], halved(width, i), halved(height, i));
}

void motion_pyramid_clear(MotionPyramid *pyramid)
{
    plane_clear(&pyramid->dark);
    for (int i = 1; i < MOTION_LEVELS; i++)
        plane_clear(&pyramid->levels[i]);
}

/* Thin bright things drop out of all that is compared, so that the search cannot follow rain. */
void motion_pyramid_build(MotionPyramid *pyramid, const Plane *picture)
{
    const MotionKernels *kernels = motion_kernels();
    pyramid->levels[0] = *picture;
    for (int y = 0; y < picture->height; y++)
        kernels->erode(plane_at(&pyramid->dark, 0, y), plane_at(picture, 0, y), picture->width);
    plane_pad(&pyramid->dark, 0, picture->height);

    for (int i = 1; i < MOTION_LEVELS; i++) {
        const Plane *half = &pyramid->levels[i];
        plane_halve(half, half - 1, 0, half->height,
                    i <= DARK_LEVELS ? kernels->halve_dark : kernels->halve);
    }
}

void motion_field_init(MotionField *field, int width, int height)
{
    for (int i = 0; i < MOTION_LEVELS; i++) {
        MotionGrid *grid = &field->levels[i];
        grid->columns = (halved(width, i) + MOTION_STEP - 1) / MOTION_STEP + 1;
        grid->rows = (halved(height, i) + MOTION_STEP - 1) / MOTION_STEP + 1;
        grid->vectors = g_new0(MotionVector, (size_t)grid->columns * grid->rows);
    }
}

void motion_field_clear(MotionField *field)
{
    for (int i = 0; i < MOTION_LEVELS; i++)
        g_clear_pointer(&field->levels[i].vectors, g_free);
}

typedef struct {
    int x, y;
} Offset;

/* The search for one vector. Offsets are in whole pixels. */
typedef struct {
    const MotionKernels *kernels;
    const uint8_t *block, *origin; /* in the picture, and the same place in the reference */
    ptrdiff_t stride;
    Offset low, high; /* the offsets that stay inside the reference's border */
    Offset expected, best;
    int cost, sad;
    bool fixed_camera;
    uint64_t tried; /* of the 8x8 offsets around the expected one */
} Match;

static int whole_pixels(int sixteenths)
{
    return (sixteenths + 8) >> 4;
}

static inline void try_offset(Match *match, int x, int y)
{
    x = CLAMP(x, match->low.x, match->high.x);
    y = CLAMP(y, match->low.y, match->high.y);
    int dx = x - match->expected.x, dy = y - match->expected.y;
    if (dx >= -4 && dx < 4 && dy >= -4 && dy < 4) {
        uint64_t bit = (uint64_t)1 << ((dy + 4) * 8 + dx + 4);
        if (match->tried & bit)
            return;
        match->tried |= bit;
    }
    int sad =
        match->kernels->sad(match->block, match->origin + y * match->stride + x, match->stride);
    int cost = sad, distance = abs(dx) + abs(dy);
    if (distance && (x || y))
        cost += sad * DETOUR_SHARE / 128 + DETOUR_COST + DISTANCE_COST * distance;
    if (match->fixed_camera && (x || y))
        cost += sad * (abs(y) > abs(x) ? FALLING_SHARE : MOVING_SHARE) / 128;
    if (cost < match->cost) {
        match->best = (Offset){x, y};
        match->cost = cost;
        match->sad = sad;
    }
}

static void descend(Match *match)
{
    for (int step = 0; step < MAX_DESCENT && match->sad > GOOD_SAD; step++) {
        Offset from = match->best;
        try_offset(match, from.x - 1, from.y);
        try_offset(match, from.x + 1, from.y);
        try_offset(match, from.x, from.y - 1);
        try_offset(match, from.x, from.y + 1);
        if (match->best.x == from.x && match->best.y == from.y)
            break;
    }
}

/* One Lucas-Kanade step from the best whole offset. Along an edge or on a flat area, where the
 * block says little, the vector stays near `prior`. Integers give every CPU the same result. */
static MotionVector refine(const Match *match, const uint8_t *block, const uint8_t *origin,
                           Offset prior, int still)
{
    Offset whole = {match->best.x * 16, match->best.y * 16};
    if (match->sad == 0)
        return (MotionVector){(int16_t)whole.x, (int16_t)whole.y};

    MotionMoments sums;
    match->kernels->moments(&sums, block, origin + match->best.y * match->stride + match->best.x,
                            match->stride);
    Offset pull = {prior.x - whole.x, prior.y - whole.y};
    if (abs(pull.x) > 16 || abs(pull.y) > 16)
        pull = (Offset){0, 0};
    int64_t weight = PRIOR_WEIGHT + match->sad;
    int64_t xx = sums.xx + weight, yy = sums.yy + weight, xy = sums.xy;
    int64_t xe = (int64_t)sums.xe * STEP_GAIN + weight * pull.x;
    int64_t ye = (int64_t)sums.ye * STEP_GAIN + weight * pull.y;
    double inverse = 1.0 / (double)(xx * yy - xy * xy);
    int dx = (int)lrint((double)(yy * xe - xy * ye) * inverse);
    int dy = (int)lrint((double)(xx * ye - xy * xe) * inverse);
    int x = whole.x + CLAMP(dx, -16, 16), y = whole.y + CLAMP(dy, -16, 16);
    if (abs(x) <= still && abs(y) <= still)
        x = y = 0;
    return (MotionVector){(int16_t)x, (int16_t)y};
}

static Offset doubled(const MotionGrid *parent, int column, int row)
{
    column = CLAMP(column, 0, parent->columns - 1);
    row = CLAMP(row, 0, parent->rows - 1);
    MotionVector vector = parent->vectors[row * parent->columns + column];
    return (Offset){2 * vector.x, 2 * vector.y};
}

static int median(int a, int b, int c)
{
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

static void search_rows(MotionField *field, int level, const MotionPyramid *here,
                        const MotionPyramid *there, int first, int end)
{
    const Plane *picture = &here->levels[level], *reference = &there->levels[level];
    const MotionGrid *grid = &field->levels[level], *parent = grid + 1;
    const int reach = PLANE_BORDER - 1; /* gradients read one pixel further */
    Match match = {
        .kernels = motion_kernels(),
        .stride = picture->stride,
        .fixed_camera = level < COARSEST && parent->fixed_camera,
    };

    for (int row = first; row < end; row++) {
        MotionVector *vectors = grid->vectors + (ptrdiff_t)row * grid->columns;
        /* Blocks at the edges move inwards, since the border does not move as the picture does. */
        int y = MAX(MIN(row * MOTION_STEP - MOTION_BLOCK / 2, picture->height - MOTION_BLOCK), 0);
        match.low.y = MAX(-reach - y, -MAX_REACH);
        match.high.y = MIN(picture->height + reach - MOTION_BLOCK - y, MAX_REACH);

        for (int column = 0; column < grid->columns; column++) {
            int x = column * MOTION_STEP - MOTION_BLOCK / 2;
            x = MAX(MIN(x, picture->width - MOTION_BLOCK), 0);
            match.low.x = MAX(-reach - x, -MAX_REACH);
            match.high.x = MIN(picture->width + reach - MOTION_BLOCK - x, MAX_REACH);
            match.block = plane_at(level ? picture : &here->dark, x, y);
            match.origin = plane_at(level ? reference : &there->dark, x, y);
            match.cost = G_MAXINT;
            match.tried = 0;

            Offset coarse = level == COARSEST ? (Offset){0} : doubled(parent, column / 2, row / 2);
            Offset left = coarse, above = coarse;
            if (column > 0)
                left = (Offset){vectors[column - 1].x, vectors[column - 1].y};
            if (row > first) {
                const MotionVector *up = &vectors[column - grid->columns];
                above = (Offset){up->x, up->y};
            }
            Offset prior = {median(coarse.x, left.x, above.x), median(coarse.y, left.y, above.y)};
            match.expected = (Offset){whole_pixels(prior.x), whole_pixels(prior.y)};
            try_offset(&match, match.expected.x, match.expected.y);

            if (match.sad > GOOD_SAD && level == COARSEST) {
                for (int dy = -COARSEST_RANGE; dy <= COARSEST_RANGE; dy++)
                    for (int dx = -COARSEST_RANGE; dx <= COARSEST_RANGE; dx++)
                        try_offset(&match, dx, dy);
            } else if (match.sad > GOOD_SAD) {
                const Offset candidates[] = {
                    {0, 0},
                    coarse,
                    left,
                    above,
                    doubled(parent, column / 2 + 1, row / 2),
                    doubled(parent, column / 2, row / 2 + 1),
                    doubled(parent, column / 2 + 1, row / 2 + 1),
                };
                for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
                    try_offset(&match, whole_pixels(candidates[i].x),
                               whole_pixels(candidates[i].y));
            }
            descend(&match);
            vectors[column] = refine(&match, plane_at(picture, x, y), plane_at(reference, x, y),
                                     prior, level ? STILL : FINEST_STILL);
        }
    }
}

static bool is_mostly_still(const MotionGrid *grid)
{
    int still = 0, count = grid->columns * grid->rows;
    for (int i = 0; i < count; i++)
        still += !grid->vectors[i].x && !grid->vectors[i].y;
    return 100 * still >= FIXED_PERCENT * count;
}

void motion_search_coarse(MotionField *field, const MotionPyramid *picture,
                          const MotionPyramid *reference)
{
    for (int i = COARSEST; i > 0; i--) {
        search_rows(field, i, picture, reference, 0, field->levels[i].rows);
        field->levels[i].fixed_camera = is_mostly_still(&field->levels[i]);
    }
}

void motion_search_band(MotionField *field, const MotionPyramid *picture,
                        const MotionPyramid *reference, int band)
{
    int first = band * MOTION_BAND;
    search_rows(field, 0, picture, reference, first,
                MIN(first + MOTION_BAND, field->levels[0].rows));
}
