#include "nn/run/winograd.h"

#include <string.h>

#define MIN_CHANNELS 32           /* with fewer, the transforms cost what the method saves */
#define BATCH (5 * WINOGRAD_ROWS) /* patches that share one reading of the weights */
#define LEFT (NN_BLOCK / 2)
#define TOP WINOGRAD_MAX_DILATION

/* Patches overhang a tile. An odd width keeps a patch's rows in different cache sets. */
#define OVERHANG (WINOGRAD_OUTPUTS * WINOGRAD_MAX_DILATION)
#define COLUMNS (LEFT + WINOGRAD_TILE_WIDTH + OVERHANG + 1)
#define ROWS (TOP + WINOGRAD_TILE_HEIGHT + OVERHANG)

static int round_up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static int dilation_of(Source tap)
{
    return MAX(ABS(tap.dy), ABS(tap.dx));
}

bool winograd_init(Winograd *winograd, const Step *step, const WinogradKernels *kernels)
{
    if (step->kind != STEP_KERNEL || step->kernel != NN_CONV_FLOAT_FUSED)
        return false;
    *winograd = (Winograd){kernels, step->n_sources / step->n_taps, .n_outputs = step->n_planes};
    winograd->depth = round_up(winograd->n_inputs, NN_BLOCK);
    winograd->width = round_up(winograd->n_outputs, NN_BLOCK);

    bool used[WINOGRAD_MAX_DILATION + 1] = {false};
    for (const Source *tap = step->sources; tap < step->sources + step->n_taps; tap++) {
        int dilation = dilation_of(*tap);
        if (dilation > WINOGRAD_MAX_DILATION ||
            (tap->dy && tap->dx && ABS(tap->dy) != ABS(tap->dx)))
            return false;
        if (dilation > 0 && !used[dilation])
            winograd->dilations[winograd->n_dilations++] = dilation;
        used[dilation] = true;
        if (dilation == 0)
            winograd->centre_tap = tap - step->sources;
    }
    return winograd->n_dilations > 0 && step->n_taps == 1 + 8 * winograd->n_dilations &&
           MIN(winograd->n_inputs, winograd->n_outputs) >= MIN_CHANNELS;
}

static size_t term_weights(const Winograd *winograd)
{
    return (size_t)winograd->depth * winograd->width;
}

static size_t term_step(const Winograd *winograd)
{
    return BATCH * MAX(winograd->depth, winograd->width) + NN_BLOCK;
}

size_t winograd_weights_size(const Winograd *winograd)
{
    return winograd->n_dilations * WINOGRAD_TERMS * term_weights(winograd) * sizeof(float);
}

/* The workspace holds the sums, the input, and the terms with one to spare. */
size_t winograd_workspace_size(const Winograd *winograd)
{
    return (ROWS * COLUMNS * (winograd->width + winograd->depth) +
            (WINOGRAD_TERMS + 1) * term_step(winograd)) *
           sizeof(float);
}

typedef float Quad __attribute__((vector_size(NN_QUAD * sizeof(float)), aligned(sizeof(float))));

static void transform_weights(Quad kernel[3][3], float *terms, size_t step)
{
    Quad columns[WINOGRAD_INPUTS][3];
    for (int y = 0; y < 3; y++) {
        const Quad across[] = WINOGRAD_WEIGHTS(kernel[y]);
        for (int x = 0; x < WINOGRAD_INPUTS; x++)
            columns[x][y] = across[x];
    }
    for (int x = 0; x < WINOGRAD_INPUTS; x++) {
        const Quad down[] = WINOGRAD_WEIGHTS(columns[x]);
        for (int y = 0; y < WINOGRAD_INPUTS; y++)
            *(Quad *)(terms + (x * WINOGRAD_INPUTS + y) * step) = down[y];
    }
}

void winograd_set_weights(Winograd *winograd, const Step *step, float *zeroed_memory)
{
    winograd->weights = zeroed_memory;
    for (int d = 0; d < winograd->n_dilations; d++) {
        int dilation = winograd->dilations[d];
        float *terms = winograd->weights + d * WINOGRAD_TERMS * term_weights(winograd);
        for (int i = 0; i < winograd->n_inputs; i++) {
            for (int q = 0; q < step->operation.n_quads; q++) {
                const Quad *weights =
                    (const Quad *)step->operation.weights + q * step->n_sources + i * step->n_taps;
                Quad kernel[3][3] = {0};
                for (int k = 0; k < step->n_taps; k++) {
                    Source tap = step->sources[k];
                    /* The first dilation takes the centre, which they all share. */
                    if (dilation_of(tap) == dilation || (dilation_of(tap) == 0 && d == 0))
                        kernel[tap.dy / dilation + 1][tap.dx / dilation + 1] = weights[k];
                }
                transform_weights(kernel, terms + i * winograd->width + q * NN_QUAD,
                                  term_weights(winograd));
            }
        }
    }
}

static size_t pixel_offset(int x, int y, int channels)
{
    return (size_t)((y + TOP) * COLUMNS + x + LEFT) * channels;
}

static void gather_row(const Winograd *winograd, const WinogradTile *tile, int y, float *input)
{
    static const float zeros[COLUMNS];
    int length = 0;
    if (y >= -tile->rows_above && y < tile->height + MIN(tile->rows_below, TOP))
        length = round_up(tile->width, NN_BLOCK) + 2 * LEFT;

    const float *rows[NN_MAX_CHANNELS];
    float *pixels[COLUMNS];
    for (int x = 0; x < COLUMNS; x++)
        pixels[x] = input + pixel_offset(x - LEFT, y, winograd->depth);
    for (int c = 0; c < winograd->depth && length > 0; c++)
        rows[c] = c < winograd->n_inputs
                      ? (const float *)(tile->planes[c] + y * tile->stride) - LEFT
                      : zeros;
    for (int c = 0; c < winograd->n_inputs && length > 0; c++)
        prefetch_row((const uint8_t *)rows[c] + tile->stride, length + NN_BLOCK);
    if (length > 0)
        winograd->kernels->transpose(rows, pixels, winograd->depth, length);
    memset(pixels[length], 0, (COLUMNS - length) * winograd->depth * sizeof(float));
}

typedef struct {
    const Winograd *winograd;
    float *sums, *input, *terms;
    const float *weights;
    int dilation;
    struct {
        int x, y;
    } corners[BATCH];
    int size;
} Batch;

static WinogradPatch patch_at(const Batch *batch, float *image, int channels, int x, int y)
{
    return (WinogradPatch){image + pixel_offset(x, y, channels),
                           batch->dilation * COLUMNS * channels, batch->dilation * channels};
}

/* Each term's product takes the place of the term before it. */
static void run_batch(Batch *batch)
{
    const Winograd *winograd = batch->winograd;
    const WinogradKernels *kernels = winograd->kernels;
    int depth = winograd->depth, width = winograd->width, d = batch->dilation;
    size_t step = term_step(winograd);
    for (int i = 0; i < batch->size; i++) {
        int x = batch->corners[i].x - d, y = batch->corners[i].y - d;
        kernels->split(patch_at(batch, batch->input, depth, x, y), batch->terms + step + i * depth,
                       step, depth);
    }
    for (int t = 0; t < WINOGRAD_TERMS; t++)
        kernels->multiply(batch->terms + (t + 1) * step,
                          batch->weights + t * term_weights(winograd), batch->terms + t * step,
                          round_up(batch->size, WINOGRAD_ROWS), depth, width);
    for (int i = 0; i < batch->size; i++) {
        int x = batch->corners[i].x, y = batch->corners[i].y;
        kernels->merge(patch_at(batch, batch->sums, width, x, y), batch->terms + i * width, step,
                       width);
    }
    batch->size = 0;
}

/* With a dilation of d, d patches side by side comb 4d pixels. */
static int next_corner(int corner, int dilation)
{
    corner++;
    return corner % dilation ? corner : corner + (WINOGRAD_OUTPUTS - 1) * dilation;
}

void winograd_run_tile(const Winograd *winograd, WinogradTile tile, float *workspace)
{
    Batch batch = {winograd, .sums = workspace};
    batch.input = batch.sums + ROWS * COLUMNS * winograd->width;
    batch.terms = batch.input + ROWS * COLUMNS * winograd->depth;

    int top = 0, bottom = 0;
    for (int d = 0; d < winograd->n_dilations; d++) {
        int dilation = winograd->dilations[d];
        top = MIN(top, -dilation);
        bottom = MAX(bottom, round_up(tile.height, WINOGRAD_OUTPUTS * dilation) + dilation);
    }
    for (int y = top; y < bottom; y++)
        gather_row(winograd, &tile, y, batch.input);
    for (int y = 0; y < tile.height; y++)
        memset(batch.sums + pixel_offset(0, y, winograd->width), 0,
               tile.width * winograd->width * sizeof(float));

    for (int d = 0; d < winograd->n_dilations; d++) {
        batch.dilation = winograd->dilations[d];
        batch.weights = winograd->weights + d * WINOGRAD_TERMS * term_weights(winograd);
        for (int y = 0; y < tile.height; y = next_corner(y, batch.dilation)) {
            for (int x = 0; x < tile.width; x = next_corner(x, batch.dilation)) {
                batch.corners[batch.size].x = x;
                batch.corners[batch.size].y = y;
                if (++batch.size == BATCH)
                    run_batch(&batch);
            }
        }
        run_batch(&batch);
    }
}

void winograd_read_row(const Winograd *winograd, const float *workspace, int y, int width,
                       uint8_t *const *planes)
{
    const float *pixels[WINOGRAD_TILE_WIDTH];
    for (int x = 0; x < width; x++)
        pixels[x] = workspace + pixel_offset(x, y, winograd->width);
    float *rows[NN_MAX_CHANNELS], spare[WINOGRAD_TILE_WIDTH];
    for (int c = 0; c < winograd->width; c++)
        rows[c] = c < winograd->n_outputs ? (float *)planes[c] : spare;
    winograd->kernels->transpose(pixels, rows, width, winograd->width);
}
