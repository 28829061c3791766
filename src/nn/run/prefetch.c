/* Narrow layers would wait for memory, since a row is too short for the processor to see it coming.
 * So a pass's uint8 convolutions prefetch the next row of its planes, each a share that suits its
 * length. */
#include "nn/run/plan.h"

typedef struct {
    int store;
    ptrdiff_t offset;
    int halo;
} Touched;

static size_t work_of(const Call *call)
{
    const Step *step = &call->step;
    bool prefetches = step->kind == STEP_KERNEL && step->kernel == NN_CONV_UINT8 &&
                      step->operation.epilogue.to_uint8;
    return prefetches ? (size_t)step->n_sources * step->operation.n_quads : 0;
}

/* Returns the list's new length. */
static int add_planes(const Canvas *canvas, const Call *call, Touched *list, int length)
{
    for (int k = 0; k < call->step.n_sources + call->step.n_planes; k++) {
        int store = call->addresses[k].store;
        if (store != GRID_PIXEL && store < STORE_IMAGES)
            continue;
        Source tap = k < call->step.n_sources ? call->step.sources[k] : (Source){0};
        ptrdiff_t offset = call->offsets[k] - tap.dy * canvas->stride - tap.dx * NN_PIXEL_BYTES;
        int i = 0;
        while (i < length && (list[i].store != store || list[i].offset != offset))
            i++;
        if (i == MAX_PREFETCHED_PLANES)
            break;
        list[i] = (Touched){store, offset, MAX(list[i].halo, ABS(tap.dy))};
        length = MAX(length, i + 1);
    }
    return length;
}

void plan_prefetches(NnPlan *plan, Pass *pass)
{
    size_t work = 0, done = 0;
    for (const Call *call = pass->calls; call < pass->calls + pass->n_calls; call++)
        work += work_of(call);
    if (work == 0 || pass->grid != GRID_PIXEL)
        return;

    const Canvas *canvas = &plan->canvases[GRID_PIXEL];
    Touched list[MAX_PREFETCHED_PLANES] = {0};
    int length = 0, given = 0;
    for (const Call *call = pass->calls; call < pass->calls + pass->n_calls; call++)
        length = add_planes(canvas, call, list, length);

    Prefetch *prefetches = PLAN_NEW(plan, Prefetch, length);
    for (int i = 0; i < length; i++) {
        ptrdiff_t beyond = list[i].halo * canvas->stride;
        prefetches[i] =
            (Prefetch){list[i].store, {list[i].offset - beyond, list[i].offset + beyond}};
    }
    for (Call *call = pass->calls; call < pass->calls + pass->n_calls; call++) {
        done += work_of(call);
        call->prefetches = prefetches + given;
        call->step.operation.n_prefetches = (int)(length * done / work) - given;
        given += call->step.operation.n_prefetches;
    }
}
