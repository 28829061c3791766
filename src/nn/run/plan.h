/* A program's steps for one output and size, grouped into passes.
 *
 * A pass takes each stretch of a row through all its steps, and what only those read never leaves
 * the worker's scratch rows. A new pass starts where a step needs a result at other pixels than its
 * own. So nothing is computed twice, and any thread can take any tile of a pass.
 *
 * A STEP_STRIPS is a pass by itself, from the canvas to the canvas. */
#pragma once

#include "nn/run/schedule.h"
#include "nn/run/winograd.h"

/* Where rows lie. The first N_GRIDS are the canvases; after these come the planes of the caller's
 * input, and then those of the output. */
enum {
    STORE_SCRATCH = N_GRIDS,
    STORE_IMAGES,
};

/* The planes of one grid that pass from pass to pass, with their rows interleaved. */
typedef struct {
    int width, height;
    int side;        /* of a pixel here, in pixels of the picture */
    int margin;      /* bytes of padding on either side of a row */
    ptrdiff_t pitch; /* bytes from a row of one plane to the same row of the next */
    ptrdiff_t stride;
    uint8_t *data;
} Canvas;

/* A row that a step reads or writes. */
typedef struct {
    int16_t store;
    int16_t dy;
    uint8_t padding;
    bool padded; /* something reads to the left and right of this result */
} Address;

#define MAX_PREFETCHED_PLANES 128

/* The row of a plane that a pass reaches first. */
typedef struct {
    int store;
    ptrdiff_t offsets[2]; /* walking up, and walking down */
} Prefetch;

typedef struct {
    Step step;                  /* whose sources last only while the plan is made */
    const Address *addresses;   /* of the sources, and then of the results */
    const ptrdiff_t *offsets;   /* of each from the current pixel in its store */
    int n_alike;                /* how many, from the first, lie in one store */
    const Prefetch *prefetches; /* as many as the operation says */
} Call;

typedef struct {
    Grid grid;
    Call *calls;
    int n_calls;
    int reach; /* how far from a wanted pixel its results are needed, or EVERYWHERE */
    int halo;  /* how many rows up or down it reads */
    int tile_width, tile_height;
    int n_columns, n_tiles;
    bool prefetches_rows; /* and so needs the workers' next_stores */

    const Call *winograd_call; /* unless NULL, this one is worked out for a whole tile first */
    Winograd winograd;
} Pass;

/* A stretch of one row of a pass's grid. It starts on a block. */
typedef struct {
    int x, y, width;
} Span;

typedef struct {
    float *workspace;                /* for Winograd */
    uint8_t **stores, **next_stores; /* at the span being made, and at the one after it */
    uint8_t **rows;
} Worker;

struct NnPlan {
    const NnKernels *kernels;
    Canvas canvases[N_GRIDS];
    Pass *passes;
    int n_passes;
    int n_input_planes, n_output_planes;
    uint8_t *padding_rows[UINT8_MAX + 1];

    Worker *workers;
    int *wanted_sums; /* a summed-area table, with a row and a column of zeros first */
    Span *strips;     /* the first row of each that a pass has to make */

    GPtrArray *blocks;
    void *mapping; /* all that is large */
    size_t mapping_size;
};

/* Zeroed memory that lasts as long as the plan. */
void *plan_allocate(NnPlan *plan, size_t size);
#define PLAN_NEW(plan, Type, count) ((Type *)plan_allocate(plan, (count) * sizeof(Type)))

void plan_prefetches(NnPlan *plan, Pass *pass);
