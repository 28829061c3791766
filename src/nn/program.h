/* A compiled model: kernel calls with packed weights, on numbered planes, for any picture size. */
#pragma once

#include "dsp/nn_kernels.h"
#include "nn/nn.h"

/* What one pixel of a plane stands for. */
typedef enum {
    GRID_PIXEL,
    GRID_WINDOW,
    GRID_PICTURE,
    N_GRIDS,
} Grid;

typedef struct {
    Grid grid;
    uint8_t padding; /* every byte outside the picture */
} Plane;

/* A plane, read at an offset from the pixel being made. */
typedef struct {
    int plane;
    int16_t dy, dx;
} Source;

typedef enum {
    STEP_KERNEL,
    STEP_STRIPS,      /* conv_strips, whose inputs are read at their top left tap */
    STEP_WINDOW_MEAN, /* the kernel gives sums */
    STEP_GLOBAL_MEAN,
    STEP_COPY, /* the planner's, to and from the caller's images */
} StepKind;

typedef struct {
    StepKind kind;
    NnKernelId kernel;
    NnOperation operation;
    const Source *sources;
    int n_sources;
    int n_taps;                /* of a float convolution, whose sources are [input][tap] */
    int first_plane, n_planes; /* that it makes */
} Step;

typedef struct {
    const char *name;
    NnTensorInfo info;
    const int *planes;
    int n_planes;
} ProgramOutput;

typedef struct {
    NnKernels kernels;
    NnTensorInfo input;
    int n_input_planes; /* which come first */
    GArray *planes;
    GArray *steps; /* each after those that it reads */
    ProgramOutput *outputs;
    int n_outputs;
} Program;

const Program *nn_model_program(const NnModel *model);
const ProgramOutput *program_find_output(const Program *program, const char *name);
