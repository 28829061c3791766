/* Runs a pass that is one STEP_STRIPS, with batches of strips shared among the pool's threads. */
#include <string.h>

#include "dsp/nn_strips.h"
#include "nn/pool.h"
#include "nn/run/run.h"

static void list_strips(Run *run)
{
    const Canvas *canvas = &run->plan->canvases[GRID_PIXEL];
    run->n_strips = 0;
    for (int y = 0; y < canvas->height; y += WINOGRAD_OUTPUTS) {
        for (int x = 0; x < canvas->width; x += NN_BLOCK) {
            if (!run->skips || is_needed(run, x, y, NN_BLOCK) ||
                is_needed(run, x, y + WINOGRAD_OUTPUTS - 1, NN_BLOCK))
                run->plan->strips[run->n_strips++] = (Span){x, y, MIN(canvas->width - x, NN_BLOCK)};
        }
    }
}

/* The kernel reads the rows above and below the picture. */
static void pad_inputs(const Canvas *canvas, const Call *call)
{
    for (int k = 0; k < call->step.operation.n_inputs; k++) {
        uint8_t *above = canvas->data + call->offsets[k];
        size_t size = (canvas->width + 2) * NN_PIXEL_BYTES;
        memset(above, call->addresses[k].padding, size);
        memset(above + (canvas->height + 1) * canvas->stride, call->addresses[k].padding, size);
    }
}

static void run_batch(void *context, int job, int worker_index)
{
    const Run *run = context;
    const NnPlan *plan = run->plan;
    const Call *call = run->pass->calls;
    const Canvas *canvas = &plan->canvases[GRID_PIXEL];
    const Worker *worker = &plan->workers[worker_index];
    if (nn_budget_is_spent(run->budget))
        return;

    const Span *spans = plan->strips + job * STRIP_BATCH;
    int n = MIN(run->n_strips - job * STRIP_BATCH, STRIP_BATCH);
    StripBatch batch = {.stride = canvas->stride, .offsets = call->offsets};
    for (int i = 0; i < STRIP_BATCH; i++)
        batch.strips[i] = canvas_pixel(canvas, spans[MIN(i, n - 1)]);
    plan->kernels->conv_strips(&call->step.operation, &batch, worker->workspace);

    for (int i = 0; i < n; i++) {
        if (spans[i].x > 0 && spans[i].x + NN_BLOCK < canvas->width)
            continue;
        for (int y = 0; y < WINOGRAD_OUTPUTS; y++) {
            for (int k = 0; k < call->step.n_planes; k++)
                worker->rows[k] =
                    batch.strips[i] + y * canvas->stride + call->offsets[call->step.n_sources + k];
            pad_results(canvas, call, worker->rows, spans[i]);
        }
    }
}

void run_pass_by_strips(Run *run)
{
    list_strips(run);
    pad_inputs(&run->plan->canvases[GRID_PIXEL], run->pass->calls);
    pool_run(run_batch, run, (int)divide_up(run->n_strips, STRIP_BATCH), run->budget.max_threads);
}
