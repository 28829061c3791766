/* Which steps an output needs, in which pass each runs, and where each plane lives. */
#pragma once

#include "nn/program.h"

#define EVERYWHERE (INT_MAX / 4)

typedef enum {
    HOME_SCRATCH,
    HOME_CANVAS,
    HOME_INPUT,
    HOME_OUTPUT,
} Home;

typedef struct {
    Plane plane;
    Home home;
    int slot;      /* within its home */
    int last_step; /* that reads it, or -1 */
    bool padded;
} Placement;

typedef struct {
    Step step;
    int level; /* how many passes must follow it */
    int order; /* in the program */
    int reach; /* as a Pass's */
    int pass;
} Entry;

typedef struct {
    GArray *entries;    /* in the order that they run */
    GArray *placements; /* by plane, with more planes than the program's where images are copied */
    int n_passes;
    int n_canvas_slots[N_GRIDS], n_scratch_slots;
    int widest_dx;
    GPtrArray *copy_sources;
} Schedule;

/* With `in_place`, kernels may read and write whole blocks of the caller's images. */
void schedule_init(Schedule *schedule, const Program *program, const ProgramOutput *output,
                   bool in_place);
void schedule_clear(Schedule *schedule);

static inline Placement *placement_of(const Schedule *schedule, int plane)
{
    return &g_array_index(schedule->placements, Placement, plane);
}

static inline Entry *entry_at(const Schedule *schedule, int index)
{
    return &g_array_index(schedule->entries, Entry, index);
}

static inline Grid grid_of(const Schedule *schedule, const Step *step)
{
    return placement_of(schedule, step->first_plane)->plane.grid;
}
