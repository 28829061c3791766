/* Runs a pass row by row, with its tiles shared among the pool's threads. */
#include <string.h>

#include "nn/pool.h"
#include "nn/run/run.h"

static void point_at_image(uint8_t **stores, int n_planes, NnImage image, Span span)
{
    uint8_t *pixel = (uint8_t *)image.data + span.y * image.stride + span.x * NN_PIXEL_BYTES;
    for (int i = 0; i < n_planes; i++)
        stores[i] = pixel + i * image.plane_stride;
}

static void point_at_span(const Run *run, uint8_t **stores, Span span)
{
    const NnPlan *plan = run->plan;
    int side = plan->canvases[run->pass->grid].side;
    for (int grid = 0; grid < N_GRIDS; grid++) {
        const Canvas *canvas = &plan->canvases[grid];
        stores[grid] = canvas->data + span.y * side / canvas->side * canvas->stride +
                       span.x * side / canvas->side * NN_PIXEL_BYTES;
    }
    if (run->pass->grid == GRID_PIXEL) {
        uint8_t **images = stores + STORE_IMAGES;
        point_at_image(images, plan->n_input_planes, run->input, span);
        point_at_image(images + plan->n_input_planes, plan->n_output_planes, run->output, span);
    }
}

static void find_rows(const Run *run, const Worker *worker, const Call *call, Span span)
{
    const NnPlan *plan = run->plan;
    int n = call->step.n_sources + call->step.n_planes, height = plan->canvases[GRID_PIXEL].height;
    int y = span.y * plan->canvases[run->pass->grid].side;
    uint8_t **restrict rows = worker->rows, *const *restrict stores = worker->stores;
    const Address *addresses = call->addresses;
    const ptrdiff_t *restrict offsets = call->offsets;
    int first = call == run->pass->winograd_call ? call->step.n_sources : 0;
    uint8_t *first_store = stores[addresses[0].store];
    for (int k = first; k < call->n_alike; k++)
        rows[k] = first_store + offsets[k];
    for (int k = MAX(first, call->n_alike); k < n; k++)
        rows[k] = stores[addresses[k].store] + offsets[k];
    if (y >= run->pass->halo && y + run->pass->halo < height)
        return;
    for (int k = first; k < n; k++)
        if (y + addresses[k].dy < 0 || y + addresses[k].dy >= height)
            rows[k] = plan->padding_rows[addresses[k].padding];
}

static void find_prefetches(const Worker *worker, const Call *call, int direction)
{
    uint8_t **restrict rows = worker->rows + call->step.n_sources + call->step.n_planes;
    for (int k = 0; k < call->step.operation.n_prefetches; k++) {
        const Prefetch *prefetch = &call->prefetches[k];
        rows[k] = worker->next_stores[prefetch->store] + prefetch->offsets[direction > 0];
    }
}

/* Windows at the right and bottom edges are smaller. */
static int window_area(const NnPlan *plan, int x, int y)
{
    const Canvas *picture = &plan->canvases[GRID_PIXEL];
    return MIN(picture->width - x * NN_WINDOW, NN_WINDOW) *
           MIN(picture->height - y * NN_WINDOW, NN_WINDOW);
}

static void divide_window_sums(const NnPlan *plan, uint8_t *const *sums, int n_planes, Span span)
{
    for (int x = 0; x < span.width; x++) {
        float area = window_area(plan, span.x + x, span.y);
        for (int k = 0; k < n_planes; k++)
            ((float *)sums[k])[x] /= area;
    }
}

static float mean_of_windows(const NnPlan *plan, const uint8_t *means)
{
    const Canvas *windows = &plan->canvases[GRID_WINDOW], *picture = &plan->canvases[GRID_PIXEL];
    double sum = 0;
    for (int y = 0; y < windows->height; y++, means += windows->stride)
        for (int x = 0; x < windows->width; x++)
            sum += (double)((const float *)means)[x] * window_area(plan, x, y);
    return sum / (picture->width * picture->height);
}

/* Later kernels work on whole blocks, and stale bytes there could be denormals, which are slow. */
static void clear_rest_of_block(uint8_t *const *rows, int n_rows, int width)
{
    for (int k = 0; k < n_rows; k++)
        memset(rows[k] + width * NN_PIXEL_BYTES, 0, (whole_blocks(width) - width) * NN_PIXEL_BYTES);
}

static void run_call(const NnPlan *plan, const Step *step, uint8_t *const *rows, Span span)
{
    const uint8_t *const *in = (const uint8_t *const *)rows;
    uint8_t *const *out = rows + step->n_sources;
    NnKernel kernel = plan->kernels->kernel[step->kernel];
    switch (step->kind) {
    case STEP_KERNEL:
        kernel(&step->operation, in, out, whole_blocks(span.width));
        break;
    case STEP_WINDOW_MEAN:
        kernel(&step->operation, in, out, span.width);
        divide_window_sums(plan, out, step->n_planes, span);
        clear_rest_of_block(out, step->n_planes, span.width);
        break;
    case STEP_GLOBAL_MEAN:
        for (int k = 0; k < step->n_planes; k++)
            *(float *)out[k] = mean_of_windows(plan, in[k]);
        clear_rest_of_block(out, step->n_planes, 1);
        break;
    case STEP_STRIPS:
        g_assert_not_reached();
    case STEP_COPY:
        memcpy(*out, *in, span.width * NN_PIXEL_BYTES);
        break;
    }
}

static void finish_winograd(const Run *run, const Worker *worker, Span span)
{
    const Step *step = &run->pass->winograd_call->step;
    uint8_t *const *results = worker->rows + step->n_sources;
    int width = whole_blocks(span.width);
    winograd_read_row(&run->pass->winograd, worker->workspace, span.y % WINOGRAD_TILE_HEIGHT, width,
                      results);
    run->plan->kernels->kernel[NN_IDENTITY](&step->operation, (const uint8_t *const *)results,
                                            results, width);
}

static void run_span(const Run *run, const Worker *worker, Span span)
{
    const Pass *pass = run->pass;
    int direction = pool_direction((int)(worker - run->plan->workers));
    point_at_span(run, worker->stores, span);
    if (pass->prefetches_rows) {
        int next_y = CLAMP(span.y + direction, 0, run->plan->canvases[GRID_PIXEL].height - 1);
        point_at_span(run, worker->next_stores, (Span){span.x, next_y, span.width});
    }
    for (const Call *call = pass->calls; call < pass->calls + pass->n_calls; call++) {
        find_rows(run, worker, call, span);
        find_prefetches(worker, call, direction);
        if (call == pass->winograd_call)
            finish_winograd(run, worker, span);
        else
            run_call(run->plan, &call->step, worker->rows, span);
        pad_results(&run->plan->canvases[pass->grid], call, worker->rows + call->step.n_sources,
                    span);
    }
}

static void run_row(const Run *run, const Worker *worker, int left, int right, int y)
{
    if (!run->skips) {
        run_span(run, worker, (Span){left, y, right - left});
        return;
    }
    for (int x = left; x < right && is_needed(run, x, y, right - x);) {
        while (!is_needed(run, x, y, NN_BLOCK))
            x += NN_BLOCK;
        int start = x;
        while (x < right && is_needed(run, x, y, NN_BLOCK))
            x += NN_BLOCK;
        run_span(run, worker, (Span){start, y, MIN(x, right) - start});
    }
}

typedef struct {
    const Run *run;
    const Worker *worker;
    Span first_row;
} WinogradJob;

static void run_winograd_row(void *context, int y)
{
    const WinogradJob *job = context;
    Span first = job->first_row;
    run_span(job->run, job->worker, (Span){first.x, first.y + y, first.width});
}

static void run_winograd_tile(const Run *run, const Worker *worker, Span first_row, int height)
{
    const Canvas *canvas = &run->plan->canvases[GRID_PIXEL];
    WinogradTile tile = {
        .origin = canvas_pixel(canvas, first_row),
        .stride = canvas->stride,
        .width = first_row.width,
        .height = height,
        .rows_above = first_row.y,
        .rows_below = canvas->height - first_row.y - height,
        .finish_row = run_winograd_row,
        .context = &(WinogradJob){run, worker, first_row},
    };
    winograd_run_tile(&run->pass->winograd, tile, worker->workspace);
}

static void run_tile(void *context, int tile, int worker_index)
{
    const Run *run = context;
    const Pass *pass = run->pass;
    const Canvas *canvas = &run->plan->canvases[pass->grid];
    const Worker *worker = &run->plan->workers[worker_index];
    if (nn_budget_is_spent(run->budget))
        return;

    int per_column = pass->n_tiles / pass->n_columns;
    int left = tile / per_column * pass->tile_width, top = tile % per_column * pass->tile_height;
    int height = MIN(pass->tile_height, canvas->height - top);
    int right = MIN(left + pass->tile_width, canvas->width);
    if (pass->winograd_call) {
        run_winograd_tile(run, worker, (Span){left, top, right - left}, height);
        return;
    }
    for (int i = 0; i < height; i++)
        run_row(run, worker, left, right,
                top + (pool_direction(worker_index) > 0 ? i : height - 1 - i));
}

void run_pass_by_rows(Run *run)
{
    pool_run(run_tile, run, run->pass->n_tiles, run->budget.max_threads);
}
