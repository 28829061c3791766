/* Works through a tile by rows of patches, one dilation after another. A tile outgrows the cache,
 * so while a row is multiplied, all that is needed up to the next multiplication is prefetched. */
#include <string.h>

#include "nn/run/rounding.h"
#include "nn/run/winograd.h"

#define LEFT (NN_BLOCK / 2)
#define TOP WINOGRAD_MAX_DILATION

/* Patches overhang a tile. An odd width keeps a patch's rows in different cache sets. */
#define OVERHANG (WINOGRAD_OUTPUTS * WINOGRAD_MAX_DILATION)
#define COLUMNS (LEFT + WINOGRAD_TILE_WIDTH + OVERHANG + 1)
#define ROWS (TOP + WINOGRAD_TILE_HEIGHT + OVERHANG)
/* In a row, with those that fill up the last multiplication. */
#define MAX_PATCHES ((WINOGRAD_TILE_WIDTH + OVERHANG) / WINOGRAD_OUTPUTS + WINOGRAD_ROWS)
#define MAX_PREFETCHES (WINOGRAD_TERMS * MAX_PATCHES / WINOGRAD_ROWS)

typedef struct {
    int index; /* of its dilation */
    int y;
} PatchRow;

typedef struct {
    const Winograd *winograd;
    WinogradTile tile;
    float *sums, *input, *terms;
    int n_columns; /* of the input, that patches read */
    bool gathered[ROWS];

    WinogradLines prefetches[MAX_PREFETCHES];
    int n_prefetches;
    ptrdiff_t consecutive[NN_MAX_CHANNELS]; /* the offsets of lines that follow one another */
} Walk;

static size_t term_step(const Winograd *winograd)
{
    return MAX_PATCHES * MAX(winograd->depth, winograd->width) + NN_BLOCK;
}

/* The workspace holds the sums, the input, and the terms with one to spare. */
size_t winograd_workspace_size(const Winograd *winograd)
{
    return (ROWS * COLUMNS * (winograd->width + winograd->depth) +
            (WINOGRAD_TERMS + 1) * term_step(winograd)) *
           sizeof(float);
}

static float *input_at(const Walk *walk, int x, int y)
{
    return walk->input + (size_t)((y + TOP) * COLUMNS + x + LEFT) * walk->winograd->depth;
}

/* With one dilation, sums are finished as soon as they are made, so their rows are used again. */
static size_t sums_offset(const Winograd *winograd, int x, int y)
{
    if (winograd->n_dilations == 1)
        y %= WINOGRAD_OUTPUTS * winograd->dilations[0];
    return (size_t)(y * COLUMNS + x) * winograd->width;
}

/* With a dilation of d, d patches side by side comb 4d pixels. */
static int next_corner(int corner, int dilation)
{
    corner++;
    return corner % dilation ? corner : corner + (WINOGRAD_OUTPUTS - 1) * dilation;
}

static PatchRow row_after(const Walk *walk, PatchRow row)
{
    row.y = next_corner(row.y, walk->winograd->dilations[row.index]);
    return row.y < walk->tile.height ? row : (PatchRow){row.index + 1, 0};
}

/* How many pixels of an input row come from the canvas. The rest are zeros. */
static int length_of(const WinogradTile *tile, int y)
{
    bool inside = y >= -tile->rows_above && y < tile->height + MIN(tile->rows_below, TOP);
    return inside ? whole_blocks(tile->width) + 2 * LEFT : 0;
}

static void gather_row(Walk *walk, int y)
{
    static const float zeros[COLUMNS];
    const Winograd *winograd = walk->winograd;
    const WinogradTile *tile = &walk->tile;
    int length = length_of(tile, y);
    const float *rows[NN_MAX_CHANNELS];
    float *pixels[COLUMNS];
    for (int x = 0; x < COLUMNS; x++)
        pixels[x] = input_at(walk, x - LEFT, y);
    for (int c = 0; c < winograd->depth && length > 0; c++)
        rows[c] =
            c < winograd->n_inputs
                ? (const float *)(tile->origin + winograd->inputs[c] + y * tile->stride) - LEFT
                : zeros;
    if (length > 0)
        winograd->kernels->transpose(rows, pixels, winograd->depth, length);
    memset(pixels[length], 0, MAX(walk->n_columns - length, 0) * winograd->depth * sizeof(float));
    walk->gathered[y + TOP] = true;
}

static void prefetch(Walk *walk, const void *start, const ptrdiff_t *offsets)
{
    if (walk->n_prefetches < MAX_PREFETCHES)
        walk->prefetches[walk->n_prefetches++] = (WinogradLines){start, offsets};
}

static void prefetch_planes(Walk *walk, const ptrdiff_t *planes, int y, int left, int right)
{
    for (int x = left; x < right; x += NN_BLOCK)
        prefetch(walk, walk->tile.origin + y * walk->tile.stride + x * NN_PIXEL_BYTES, planes);
}

static void prefetch_floats(Walk *walk, const float *start, int count)
{
    for (int i = 0; i < count; i += walk->winograd->depth * CACHE_LINE / sizeof(float))
        prefetch(walk, start + i, walk->consecutive);
}

/* The canvas is furthest away, so it comes first. */
static void list_prefetches(Walk *walk, PatchRow row)
{
    const Winograd *winograd = walk->winograd;
    const WinogradTile *tile = &walk->tile;
    int d = winograd->dilations[row.index], end = MIN(row.y + WINOGRAD_OUTPUTS * d, tile->height);
    PatchRow next = row_after(walk, row);
    int n_next_rows = next.index < winograd->n_dilations ? WINOGRAD_INPUTS : 0;
    int next_d = n_next_rows ? winograd->dilations[next.index] : 0;

    walk->n_prefetches = 0;
    for (int i = 0, y = next.y - next_d; i < n_next_rows; i++, y += next_d)
        if (!walk->gathered[y + TOP] && length_of(tile, y) > 0)
            prefetch_planes(walk, winograd->inputs, y, -NN_BLOCK, tile->width + LEFT);
    for (int y = row.y; y < end && row.index == winograd->n_dilations - 1; y += d)
        for (int k = 0; k < winograd->n_touched; k += winograd->depth)
            prefetch_planes(walk, winograd->touched + k, y, 0, tile->width);
    for (int y = row.y; y < end; y += d)
        prefetch_floats(walk, walk->sums + sums_offset(winograd, 0, y),
                        tile->width * winograd->width);
    for (int i = 0, y = next.y - next_d; i < n_next_rows; i++, y += next_d)
        prefetch_floats(walk, input_at(walk, -LEFT, y), walk->n_columns * winograd->depth);
}

/* Each term's product takes the place of the term before it. */
static void multiply_terms(const Walk *walk, const float *weights, int n_patches)
{
    const Winograd *winograd = walk->winograd;
    int depth = winograd->depth, width = winograd->width, n_calls = 0;
    size_t step = term_step(winograd), term_weights = winograd_term_weights(winograd);
    for (int t = 0; t < WINOGRAD_TERMS; t++) {
        const float *next_weights = weights + (t + 1) % WINOGRAD_TERMS * term_weights;
        for (int i = 0, height; i < n_patches; i += height) {
            /* A full tile's 20 or 21 patches divide exactly. */
            height = WINOGRAD_ROWS - ((n_patches - i) % (WINOGRAD_ROWS - 1) == 0);
            WinogradLines lines[2] = {{next_weights, walk->consecutive},
                                      walk->prefetches[MIN(n_calls, walk->n_prefetches - 1)]};
            winograd->kernels->multiply(
                walk->terms + (t + 1) * step + i * depth, weights + t * term_weights,
                walk->terms + t * step + i * width, height, depth, width, lines);
            next_weights += depth * CACHE_LINE / sizeof(float);
            n_calls++;
        }
    }
}

static WinogradPatch patch_at(float *corner, int channels, int dilation)
{
    return (WinogradPatch){corner, dilation * COLUMNS * channels, dilation * channels};
}

static void run_patch_row(Walk *walk, PatchRow row)
{
    const Winograd *winograd = walk->winograd;
    const WinogradKernels *kernels = winograd->kernels;
    int depth = winograd->depth, width = winograd->width, d = winograd->dilations[row.index], n = 0;
    size_t step = term_step(winograd);
    for (int y = row.y - d; y <= row.y + WINOGRAD_OUTPUTS * d; y += d)
        if (!walk->gathered[y + TOP])
            gather_row(walk, y);
    for (int x = 0; x < walk->tile.width; x = next_corner(x, d), n++)
        kernels->split(patch_at(input_at(walk, x - d, row.y - d), depth, d),
                       walk->terms + step + n * depth, step, depth);

    list_prefetches(walk, row);
    multiply_terms(
        walk, winograd->weights + row.index * WINOGRAD_TERMS * winograd_term_weights(winograd), n);

    for (int x = 0, i = 0; i < n; x = next_corner(x, d), i++)
        kernels->merge(patch_at(walk->sums + sums_offset(winograd, x, row.y), width, d),
                       walk->terms + i * width, step, width, row.index > 0);
}

void winograd_run_tile(const Winograd *winograd, WinogradTile tile, float *workspace)
{
    Walk walk = {winograd, tile, .sums = workspace};
    walk.input = walk.sums + ROWS * COLUMNS * winograd->width;
    walk.terms = walk.input + ROWS * COLUMNS * winograd->depth;
    for (int k = 0; k < winograd->depth; k++)
        walk.consecutive[k] = k * CACHE_LINE;
    for (int i = 0; i < winograd->n_dilations; i++) {
        int d = winograd->dilations[i];
        walk.n_columns =
            MAX(walk.n_columns, LEFT + (int)round_up(tile.width, WINOGRAD_OUTPUTS * d) + d);
    }

    for (PatchRow row = {0}; row.index < winograd->n_dilations; row = row_after(&walk, row)) {
        run_patch_row(&walk, row);
        int d = winograd->dilations[row.index],
            end = MIN(row.y + WINOGRAD_OUTPUTS * d, tile.height);
        for (int y = row.y; y < end && row.index == winograd->n_dilations - 1; y += d)
            tile.finish_row(tile.context, y);
    }
}

void winograd_read_row(const Winograd *winograd, const float *workspace, int y, int width,
                       uint8_t *const *planes)
{
    const float *pixels[WINOGRAD_TILE_WIDTH], *first = workspace + sums_offset(winograd, 0, y);
    for (int x = 0; x < width; x++)
        pixels[x] = first + x * winograd->width;
    float *rows[NN_MAX_CHANNELS], spare[WINOGRAD_TILE_WIDTH];
    for (int c = 0; c < winograd->width; c++)
        rows[c] = c < winograd->n_outputs ? (float *)planes[c] : spare;
    winograd->kernels->transpose(pixels, rows, width, winograd->width);
}
