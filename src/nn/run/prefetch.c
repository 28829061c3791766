/* Layers would wait for memory, since a row is too short for the processor to see it coming.
 * So a pass's convolutions prefetch its planes as they work. This decides who takes which. */
#include "nn/run/plan.h"
#include "nn/run/rounding.h"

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

/* Returns the list's new length. Winograd sees to its own inputs. */
static int add_planes(const Canvas *canvas, const Pass *pass, const Call *call, Touched *list,
                      int length)
{
    int first = call == pass->winograd_call ? call->step.n_sources : 0;
    for (int k = first; k < call->step.n_sources + call->step.n_planes; k++) {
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

static void give_to_winograd(NnPlan *plan, Winograd *winograd, const Touched *list, int length)
{
    ptrdiff_t *touched = PLAN_NEW(plan, ptrdiff_t, round_up(length, winograd->depth));
    for (int i = 0; i < length; i++)
        if (list[i].store == GRID_PIXEL)
            touched[winograd->n_touched++] = list[i].offset;
    winograd->touched = touched;
}

/* Each takes a share of the next row that suits its length. */
static void give_to_uint8_convs(NnPlan *plan, Pass *pass, size_t work, const Touched *list,
                                int length)
{
    Prefetch *prefetches = PLAN_NEW(plan, Prefetch, length);
    for (int i = 0; i < length; i++) {
        ptrdiff_t beyond = list[i].halo * plan->canvases[GRID_PIXEL].stride;
        prefetches[i] =
            (Prefetch){list[i].store, {list[i].offset - beyond, list[i].offset + beyond}};
    }
    size_t done = 0;
    int given = 0;
    for (Call *call = pass->calls; call < pass->calls + pass->n_calls; call++) {
        done += work_of(call);
        call->prefetches = prefetches + given;
        call->step.operation.n_prefetches = (int)(length * done / work) - given;
        given += call->step.operation.n_prefetches;
    }
    pass->prefetches_rows = true;
}

void plan_prefetches(NnPlan *plan, Pass *pass)
{
    size_t work = 0;
    for (const Call *call = pass->calls; call < pass->calls + pass->n_calls; call++)
        work += work_of(call);
    if (pass->grid != GRID_PIXEL || (work == 0 && !pass->winograd_call))
        return;

    Touched list[MAX_PREFETCHED_PLANES] = {0};
    int length = 0;
    for (const Call *call = pass->calls; call < pass->calls + pass->n_calls; call++)
        length = add_planes(&plan->canvases[GRID_PIXEL], pass, call, list, length);
    if (work > 0)
        give_to_uint8_convs(plan, pass, work, list, length);
    else
        give_to_winograd(plan, &pass->winograd, list, length);
}
