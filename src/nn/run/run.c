#include "nn/run/run.h"

#include <string.h>

static void sum_wanted(const NnPlan *plan, const uint8_t *wanted)
{
    const Canvas *windows = &plan->canvases[GRID_WINDOW];
    int stride = windows->width + 1;
    for (int y = 1; y <= windows->height; y++) {
        int *sums = plan->wanted_sums + y * stride, in_row = 0;
        for (int x = 1; x <= windows->width; x++) {
            in_row += *wanted++ != 0;
            sums[x] = sums[x - stride] + in_row;
        }
    }
}

bool is_needed(const Run *run, int x, int y, int width)
{
    const Canvas *windows = &run->plan->canvases[GRID_WINDOW];
    int side = run->plan->canvases[run->pass->grid].side, reach = run->pass->reach;
    int left = MAX(x * side - reach, 0) / NN_WINDOW, top = MAX(y * side - reach, 0) / NN_WINDOW;
    int right = MIN(((x + width) * side - 1 + reach) / NN_WINDOW + 1, windows->width);
    int bottom = MIN(((y + 1) * side - 1 + reach) / NN_WINDOW + 1, windows->height);
    const int *above = run->plan->wanted_sums + top * (windows->width + 1);
    const int *below = run->plan->wanted_sums + bottom * (windows->width + 1);
    return below[right] - below[left] > above[right] - above[left];
}

void pad_results(const Canvas *canvas, const Call *call, uint8_t *const *results, Span span)
{
    const Address *addresses = call->addresses + call->step.n_sources;
    size_t right = canvas->margin + (whole_blocks(canvas->width) - canvas->width) * NN_PIXEL_BYTES;
    for (int k = 0; k < call->step.n_planes; k++) {
        if (!addresses[k].padded)
            continue;
        if (span.x == 0)
            memset(results[k] - canvas->margin, addresses[k].padding, canvas->margin);
        if (span.x + span.width == canvas->width)
            memset(results[k] + span.width * NN_PIXEL_BYTES, addresses[k].padding, right);
    }
}

bool nn_plan_run(NnPlan *plan, NnImage input, NnImage output, const uint8_t *wanted,
                 NnBudget budget)
{
    Run run = {plan, input, output, .skips = wanted != NULL, .budget = budget};
    if (wanted)
        sum_wanted(plan, wanted);
    for (run.pass = plan->passes; run.pass < plan->passes + plan->n_passes; run.pass++) {
        if (run.pass->calls->step.kind == STEP_STRIPS)
            run_pass_by_strips(&run);
        else
            run_pass_by_rows(&run);
        if (nn_budget_is_spent(budget))
            return false;
    }
    return true;
}
