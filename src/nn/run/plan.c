/* Lays a schedule out in memory, for one size. */
#include "nn/run/plan.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "dsp/nn_strips.h"
#include "nn/bounds.h"
#include "nn/pool.h"
#include "nn/run/rounding.h"

#define HUGE_PAGE (2 << 20)
/* A few microseconds: short enough that threads finish together, long enough to be worth taking. */
#define TILE_WORK 65536
#define MAX_TILE_HEIGHT 8
/* A smaller picture does not repay transforming the weights. */
#define MIN_WINOGRAD_AREA (48 * 48)

G_STATIC_ASSERT(NN_WINDOW == NN_BLOCK);

/* An odd number of cache lines, so that the rows of neighbouring planes fall in different sets. */
static size_t pitch_for(size_t bytes)
{
    return (divide_up(bytes, CACHE_LINE) | 1) * CACHE_LINE;
}

void *plan_allocate(NnPlan *plan, size_t size)
{
    void *block = g_aligned_alloc0(1, round_up(size + 1, CACHE_LINE), CACHE_LINE);
    g_ptr_array_add(plan->blocks, block);
    return block;
}

static size_t scratch_pitch(void)
{
    return pitch_for(NN_MAX_WIDTH * NN_PIXEL_BYTES);
}

static void size_canvases(NnPlan *plan, const Schedule *schedule, int width, int height)
{
    const int sides[N_GRIDS] = {1, NN_WINDOW, NN_MAX_SIDE};
    for (int grid = 0; grid < N_GRIDS; grid++) {
        Canvas *canvas = &plan->canvases[grid];
        canvas->side = sides[grid];
        canvas->width = divide_up(width, canvas->side);
        canvas->height = divide_up(height, canvas->side);
        canvas->margin = round_up(schedule->widest_dx, NN_BLOCK / 2) * NN_PIXEL_BYTES;
        canvas->pitch =
            pitch_for(round_up(canvas->width, NN_BLOCK) * NN_PIXEL_BYTES + 2 * canvas->margin);
        canvas->stride = pitch_for(canvas->pitch * schedule->n_canvas_slots[grid]);
    }
}

/* Strips read a row above the picture, and overhang its bottom. */
static size_t canvas_start(const Canvas *canvas)
{
    return round_up(canvas->margin, CACHE_LINE) + canvas->stride;
}

static size_t canvas_size(const Canvas *canvas)
{
    return canvas_start(canvas) + canvas->stride * (canvas->height + WINOGRAD_OUTPUTS);
}

/* The system hands the pages over as they are first touched, so planning itself stays quick. */
static bool map_memory(NnPlan *plan, const Schedule *schedule, GError **error)
{
    size_t scratch_size = schedule->n_scratch_slots * scratch_pitch();
    size_t size = 0, workspace_size = 0;
    for (const Pass *pass = plan->passes; pass < plan->passes + plan->n_passes; pass++) {
        if (pass->winograd_call) {
            size += winograd_weights_size(&pass->winograd);
            workspace_size = MAX(workspace_size, winograd_workspace_size(&pass->winograd));
        }
        if (pass->calls->step.kind == STEP_STRIPS)
            workspace_size =
                MAX(workspace_size, strip_workspace_size(&pass->calls->step.operation));
    }
    size += (scratch_size + workspace_size) * pool_size();
    for (int grid = 0; grid < N_GRIDS; grid++)
        size += canvas_size(&plan->canvases[grid]);
    if (size > NN_MAX_PLAN_MEMORY) {
        g_set_error(error, NN_ERROR, 0, "at %dx%d it needs %.1f GiB, past the limit of %d GiB",
                    plan->canvases->width, plan->canvases->height, size / 0x1p30,
                    (int)(NN_MAX_PLAN_MEMORY >> 30));
        return false;
    }
    size_t alignment = size >= HUGE_PAGE / 2 ? HUGE_PAGE : CACHE_LINE;
    size = round_up(size, alignment) + alignment;
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        g_set_error(error, NN_ERROR, 0, "cannot get %zu MiB: %s", size >> 20, g_strerror(errno));
        return false;
    }
    madvise(mapping, size, MADV_HUGEPAGE);
    plan->mapping = mapping;
    plan->mapping_size = size;

    uint8_t *next = (uint8_t *)mapping + -(uintptr_t)mapping % alignment;
    for (Pass *pass = plan->passes; pass < plan->passes + plan->n_passes; pass++) {
        if (pass->winograd_call) {
            winograd_set_weights(&pass->winograd, &pass->winograd_call->step, (float *)next);
            next += winograd_weights_size(&pass->winograd);
        }
    }
    for (int i = 0; i < pool_size(); i++, next += scratch_size + workspace_size) {
        plan->workers[i].stores[STORE_SCRATCH] = next;
        plan->workers[i].workspace = (float *)(next + scratch_size);
    }
    for (int grid = 0; grid < N_GRIDS; grid++) {
        Canvas *canvas = &plan->canvases[grid];
        canvas->data = next + canvas_start(canvas);
        next += canvas_size(canvas);
    }
    return true;
}

static void make_padding_row(NnPlan *plan, uint8_t padding)
{
    size_t size = plan->canvases[GRID_PIXEL].pitch;
    if (!plan->padding_rows[padding])
        plan->padding_rows[padding] = memset(plan_allocate(plan, size), padding, size);
}

static Address address_of(NnPlan *plan, const Schedule *schedule, Source source, ptrdiff_t *offset)
{
    const Placement *placement = placement_of(schedule, source.plane);
    const Canvas *canvas = &plan->canvases[placement->plane.grid];
    Address address = {
        .dy = source.dy, .padding = placement->plane.padding, .padded = placement->padded};
    switch (placement->home) {
    case HOME_SCRATCH:
        address.store = STORE_SCRATCH;
        *offset = placement->slot * scratch_pitch();
        break;
    case HOME_CANVAS:
        address.store = placement->plane.grid;
        *offset = placement->slot * canvas->pitch + source.dy * canvas->stride +
                  source.dx * NN_PIXEL_BYTES;
        break;
    case HOME_INPUT:
        address.store = STORE_IMAGES + placement->slot;
        break;
    case HOME_OUTPUT:
        address.store = STORE_IMAGES + plan->n_input_planes + placement->slot;
        break;
    }
    if (source.dy)
        make_padding_row(plan, address.padding);
    return address;
}

static Call make_call(NnPlan *plan, const Schedule *schedule, const Step *step, Pass *pass)
{
    int n = step->n_sources + step->n_planes, n_alike = 0;
    Address *addresses = PLAN_NEW(plan, Address, n);
    ptrdiff_t *offsets = PLAN_NEW(plan, ptrdiff_t, n);
    for (int k = 0; k < n; k++) {
        Source result = {.plane = step->first_plane + k - step->n_sources};
        addresses[k] = address_of(plan, schedule, k < step->n_sources ? step->sources[k] : result,
                                  &offsets[k]);
        pass->halo = MAX(pass->halo, ABS(addresses[k].dy));
        n_alike += n_alike == k && addresses[k].store == addresses[0].store;
    }
    return (Call){*step, addresses, offsets, n_alike, NULL};
}

/* Roughly, in sources times quads that read them. */
static size_t work_per_pixel(const Pass *pass)
{
    size_t work = 0;
    for (const Call *call = pass->calls; call < pass->calls + pass->n_calls; call++) {
        const Step *step = &call->step;
        bool dense = step->kernel == NN_CONV_UINT8 || step->kernel == NN_CONV_FLOAT ||
                     step->kernel == NN_CONV_FLOAT_FUSED;
        work +=
            step->n_sources * (dense && step->kind == STEP_KERNEL ? step->operation.n_quads : 1);
    }
    return work * (pass->grid == GRID_PIXEL ? 1 : NN_WINDOW);
}

static void cut_into_tiles(Pass *pass, const Canvas *canvas)
{
    int widest = pass->winograd_call ? WINOGRAD_TILE_WIDTH : NN_MAX_WIDTH;
    pass->n_columns = divide_up(canvas->width, widest);
    if (pass->winograd_call) {
        pass->tile_width = WINOGRAD_TILE_WIDTH;
        pass->tile_height = WINOGRAD_TILE_HEIGHT;
    } else {
        pass->tile_width = round_up(divide_up(canvas->width, pass->n_columns), NN_BLOCK);
        pass->tile_height =
            MIN(divide_up(TILE_WORK, work_per_pixel(pass) * pass->tile_width), MAX_TILE_HEIGHT);
    }
    pass->n_tiles = pass->n_columns * divide_up(canvas->height, pass->tile_height);
}

static void try_winograd(NnPlan *plan, Pass *pass, const Call *call)
{
    const Canvas *picture = &plan->canvases[GRID_PIXEL];
    if (pass->winograd_call || picture->width * picture->height < MIN_WINOGRAD_AREA ||
        !winograd_init(&pass->winograd, &call->step, plan->kernels->winograd))
        return;
    pass->winograd_call = call;
    ptrdiff_t *inputs = PLAN_NEW(plan, ptrdiff_t, pass->winograd.depth);
    for (int c = 0; c < pass->winograd.n_inputs; c++)
        inputs[c] = call->offsets[c * call->step.n_taps + pass->winograd.centre_tap];
    pass->winograd.inputs = inputs;
    /* A result's rounding depends on pixels beyond its taps, so none before it may be skipped. */
    for (Pass *earlier = plan->passes; earlier <= pass; earlier++)
        earlier->reach = EVERYWHERE;
}

static void make_passes(NnPlan *plan, const Schedule *schedule)
{
    plan->n_passes = schedule->n_passes;
    plan->passes = PLAN_NEW(plan, Pass, plan->n_passes);
    Call *calls = PLAN_NEW(plan, Call, schedule->entries->len);
    int most_rows = 0;
    for (guint i = 0; i < schedule->entries->len; i++) {
        const Entry *entry = entry_at(schedule, i);
        Pass *pass = &plan->passes[entry->pass];
        if (pass->n_calls++ == 0)
            pass->calls = &calls[i];
        pass->grid = grid_of(schedule, &entry->step);
        pass->reach = MAX(pass->reach, entry->reach);
        calls[i] = make_call(plan, schedule, &entry->step, pass);
        try_winograd(plan, pass, &calls[i]);
        most_rows = MAX(most_rows, entry->step.n_sources + entry->step.n_planes);
    }
    for (Pass *pass = plan->passes; pass < plan->passes + plan->n_passes; pass++) {
        cut_into_tiles(pass, &plan->canvases[pass->grid]);
        plan_prefetches(plan, pass);
    }

    const Canvas *windows = &plan->canvases[GRID_WINDOW];
    plan->wanted_sums = PLAN_NEW(plan, int, (windows->width + 1) * (windows->height + 1));
    plan->strips =
        PLAN_NEW(plan, Span, windows->width * windows->height * NN_WINDOW / WINOGRAD_OUTPUTS);
    int n_stores = STORE_IMAGES + plan->n_input_planes + plan->n_output_planes;
    for (Worker *worker = plan->workers; worker < plan->workers + pool_size(); worker++) {
        worker->rows = PLAN_NEW(plan, uint8_t *, most_rows + MAX_PREFETCHED_PLANES);
        worker->stores = PLAN_NEW(plan, uint8_t *, n_stores);
        worker->next_stores = PLAN_NEW(plan, uint8_t *, n_stores);
    }
}

NnPlan *nn_plan_new(const NnModel *model, const char *name, int width, int height, GError **error)
{
    const Program *program = nn_model_program(model);
    const ProgramOutput *output = program_find_output(program, name);
    if (!output) {
        g_set_error(error, NN_ERROR, 0, "there is no output \"%s\"", name);
        return NULL;
    }
    if (MIN(width, height) < 1 || MAX(width, height) > NN_MAX_SIDE) {
        g_set_error(error, NN_ERROR, 0, "%dx%d is outside 1x1 to %dx%d", width, height, NN_MAX_SIDE,
                    NN_MAX_SIDE);
        return NULL;
    }

    NnPlan *plan = g_new0(NnPlan, 1);
    plan->kernels = &program->kernels;
    plan->n_input_planes = program->n_input_planes;
    plan->n_output_planes = output->n_planes;
    plan->blocks = g_ptr_array_new_with_free_func(g_aligned_free);
    plan->workers = PLAN_NEW(plan, Worker, pool_size());

    Schedule schedule;
    schedule_init(&schedule, program, output, width % NN_BLOCK == 0);
    size_canvases(plan, &schedule, width, height);
    make_passes(plan, &schedule);
    if (!map_memory(plan, &schedule, error))
        g_clear_pointer(&plan, nn_plan_free);
    schedule_clear(&schedule);
    return plan;
}

void nn_plan_free(NnPlan *plan)
{
    if (!plan)
        return;
    if (plan->mapping)
        munmap(plan->mapping, plan->mapping_size);
    g_ptr_array_unref(plan->blocks);
    g_free(plan);
}
