#include "nn/run/schedule.h"

/* What the readers of a plane ask of its maker. */
typedef struct {
    int n_readers;
    int level, reach;
} Demand;

static int add_plane(Schedule *schedule, Home home, int slot)
{
    Placement placement = {.home = home, .slot = slot, .last_step = -1};
    return g_array_append_val(schedule->placements, placement)->len - 1;
}

static void add_copy(Schedule *schedule, int from, int to, Demand demand, int order)
{
    Source *source = g_new0(Source, 1);
    g_ptr_array_add(schedule->copy_sources, source);
    source->plane = from;
    Step step = {
        .kind = STEP_COPY, .sources = source, .n_sources = 1, .first_plane = to, .n_planes = 1};
    Entry entry = {.step = step, .level = demand.level, .order = order, .reach = demand.reach};
    g_array_append_val(schedule->entries, entry);
}

static void demand_source(Schedule *schedule, const Entry *reader, Source source, Demand *demand)
{
    Placement *placement = placement_of(schedule, source.plane);
    Grid grid = grid_of(schedule, &reader->step);
    int reach = reader->reach + MAX(ABS(source.dy), ABS(source.dx));
    if (grid == GRID_PICTURE)
        reach = EVERYWHERE;
    else if (reader->step.kind == STEP_WINDOW_MEAN)
        reach = (reader->reach + NN_WINDOW - 1) / NN_WINDOW * NN_WINDOW;
    bool around = source.dy || source.dx || reader->step.kind == STEP_STRIPS;
    bool elsewhere = around || placement->plane.grid != grid;

    demand->n_readers++;
    demand->level = MAX(demand->level, reader->level + elsewhere);
    demand->reach = MAX(demand->reach, MIN(reach, EVERYWHERE));
    placement->padded |= around;
    schedule->widest_dx = MAX(schedule->widest_dx, ABS(source.dx));
}

/* Strips are not rows, so they come before their readers' pass, and never go to the caller's image
 * directly. */
static void set_apart(Entry *entry, Demand *demands)
{
    entry->level++;
    for (int k = 0; k < entry->step.n_planes; k++)
        demands[entry->step.first_plane + k].n_readers++;
}

/* Walks back from the output. Each step runs as late as it can, beside its first reader. */
static void select_steps(Schedule *schedule, const Program *program, Demand *demands)
{
    for (int i = program->steps->len - 1; i >= 0; i--) {
        Entry entry = {.step = g_array_index(program->steps, Step, i), .order = i};
        const Step *step = &entry.step;
        bool needed = false;
        for (int plane = step->first_plane; plane < step->first_plane + step->n_planes; plane++) {
            needed |= demands[plane].n_readers > 0;
            entry.level = MAX(entry.level, demands[plane].level);
            entry.reach = MAX(entry.reach, demands[plane].reach);
        }
        if (!needed)
            continue;
        if (step->kind == STEP_STRIPS)
            set_apart(&entry, demands);
        for (int k = 0; k < step->n_sources; k++)
            demand_source(schedule, &entry, step->sources[k], &demands[step->sources[k].plane]);
        g_array_append_val(schedule->entries, entry);
    }
}

static void connect_images(Schedule *schedule, const Program *program, const ProgramOutput *output,
                           const Demand *demands, bool in_place)
{
    for (int i = 0; i < program->n_input_planes; i++) {
        Placement *input = placement_of(schedule, i);
        if (in_place && !input->padded) {
            input->home = HOME_INPUT;
            input->slot = i;
        } else if (demands[i].n_readers > 0) {
            add_copy(schedule, add_plane(schedule, HOME_INPUT, i), i, demands[i], -1);
        }
    }
    for (int i = 0; i < output->n_planes; i++) {
        int plane = output->planes[i];
        if (in_place && plane >= program->n_input_planes && demands[plane].n_readers == 1) {
            placement_of(schedule, plane)->home = HOME_OUTPUT;
            placement_of(schedule, plane)->slot = i;
        } else {
            add_copy(schedule, plane, add_plane(schedule, HOME_OUTPUT, i), (Demand){0}, INT_MAX);
        }
    }
}

static int own_pass(const Entry *entry)
{
    return entry->step.kind == STEP_STRIPS ? entry->order : -1;
}

static int compare_passes(const Schedule *schedule, const Entry *a, const Entry *b)
{
    if (a->level != b->level)
        return b->level - a->level;
    if (own_pass(a) != own_pass(b))
        return own_pass(a) - own_pass(b);
    return (int)grid_of(schedule, &a->step) - (int)grid_of(schedule, &b->step);
}

static int compare_entries(const void *first, const void *second, void *schedule)
{
    const Entry *a = first, *b = second;
    int by_pass = compare_passes(schedule, a, b);
    return by_pass ? by_pass : (a->order > b->order) - (a->order < b->order);
}

static void number_passes(Schedule *schedule)
{
    g_array_sort_with_data(schedule->entries, compare_entries, schedule);
    for (int i = 0; i < (int)schedule->entries->len; i++) {
        Entry *entry = entry_at(schedule, i);
        schedule->n_passes += i == 0 || compare_passes(schedule, entry - 1, entry) != 0;
        entry->pass = schedule->n_passes - 1;
        for (int k = 0; k < entry->step.n_sources; k++)
            placement_of(schedule, entry->step.sources[k].plane)->last_step = i;
    }
}

/* Slots that are given back are taken again latest first, while they are still in the cache. */
static int take_slot(GArray *free_slots, int *n_slots)
{
    if (free_slots->len == 0)
        return (*n_slots)++;
    int slot = g_array_index(free_slots, int, free_slots->len - 1);
    g_array_set_size(free_slots, free_slots->len - 1);
    return slot;
}

typedef struct {
    GArray *canvas[N_GRIDS], *scratch;
} FreeSlots;

static void place_results(Schedule *schedule, const Entry *entry, FreeSlots *free_slots)
{
    for (int k = 0; k < entry->step.n_planes; k++) {
        Placement *result = placement_of(schedule, entry->step.first_plane + k);
        Grid grid = result->plane.grid;
        if (result->home == HOME_OUTPUT)
            continue;
        if (entry->step.kind == STEP_STRIPS ||
            (result->last_step >= 0 &&
             entry_at(schedule, result->last_step)->pass != entry->pass)) {
            result->home = HOME_CANVAS;
            result->slot = take_slot(free_slots->canvas[grid], &schedule->n_canvas_slots[grid]);
        } else {
            result->slot = take_slot(free_slots->scratch, &schedule->n_scratch_slots);
        }
    }
}

/* Gives back the slots in `home` that step `index` is the last to use. */
static void release(Schedule *schedule, int index, Home home, FreeSlots *free_slots)
{
    const Step *step = &entry_at(schedule, index)->step;
    for (int k = step->n_sources + step->n_planes - 1; k >= 0; k--) {
        bool is_source = k < step->n_sources;
        Placement *placement = placement_of(
            schedule, is_source ? step->sources[k].plane : step->first_plane + k - step->n_sources);
        if (placement->home != home || placement->last_step != (is_source ? index : -1))
            continue;
        placement->last_step = -1;
        g_array_append_val(home == HOME_SCRATCH ? free_slots->scratch
                                                : free_slots->canvas[placement->plane.grid],
                           placement->slot);
    }
}

static void place_planes(Schedule *schedule)
{
    FreeSlots free_slots = {.scratch = g_array_new(false, false, sizeof(int))};
    for (int grid = 0; grid < N_GRIDS; grid++)
        free_slots.canvas[grid] = g_array_new(false, false, sizeof(int));

    for (int i = 0, released = 0; i < (int)schedule->entries->len; i++) {
        /* Other tiles may read a canvas until the whole pass is over. */
        for (; entry_at(schedule, released)->pass < entry_at(schedule, i)->pass; released++)
            release(schedule, released, HOME_CANVAS, &free_slots);
        place_results(schedule, entry_at(schedule, i), &free_slots);
        release(schedule, i, HOME_SCRATCH, &free_slots);
    }

    g_array_unref(free_slots.scratch);
    for (int grid = 0; grid < N_GRIDS; grid++)
        g_array_unref(free_slots.canvas[grid]);
}

void schedule_init(Schedule *schedule, const Program *program, const ProgramOutput *output,
                   bool in_place)
{
    *schedule = (Schedule){
        .entries = g_array_new(false, false, sizeof(Entry)),
        .placements = g_array_new(false, false, sizeof(Placement)),
        .copy_sources = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_size(schedule->placements, program->planes->len);
    for (guint i = 0; i < program->planes->len; i++)
        *placement_of(schedule, i) =
            (Placement){.plane = g_array_index(program->planes, Plane, i), .last_step = -1};

    g_autofree Demand *demands = g_new0(Demand, program->planes->len);
    for (int i = 0; i < output->n_planes; i++)
        demands[output->planes[i]].n_readers++;
    select_steps(schedule, program, demands);
    connect_images(schedule, program, output, demands, in_place);
    number_passes(schedule);
    place_planes(schedule);
}

void schedule_clear(Schedule *schedule)
{
    g_array_unref(schedule->entries);
    g_array_unref(schedule->placements);
    g_ptr_array_unref(schedule->copy_sources);
}
