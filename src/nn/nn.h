/* The inference engine: reads an ONNX graph, plans it for one size, and runs it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NN_MAX_FILE_SIZE (32 << 20)
#define NN_WINDOW 16 /* the side of the squares that a run can skip */

#define NN_ERROR (nn_error_quark())
GQuark nn_error_quark(void);

typedef enum {
    NN_UINT8,
    NN_FLOAT,
} NnType;

typedef struct {
    NnType type;
    int channels;
} NnTensorInfo;

/* Planes of four bytes a pixel: each holds one float channel, or four uint8 channels side by side.
 * So a plane of 4x4 cells in space-to-depth order is every fourth row of an ordinary picture. */
typedef struct {
    void *data;
    ptrdiff_t stride;       /* bytes between the rows of a plane */
    ptrdiff_t plane_stride; /* bytes between planes */
} NnImage;

/* A checked graph with packed weights: immutable, and shareable between threads. It has one input,
 * and every output is as wide and high as that. */
typedef struct NnModel NnModel;

NnModel *nn_model_parse(const uint8_t *onnx, size_t size, GError **error);
void nn_model_free(NnModel *model);
const char *nn_model_metadata(const NnModel *model, const char *key); /* NULL if absent */
NnTensorInfo nn_model_input(const NnModel *model);
bool nn_model_find_output(const NnModel *model, const char *name, NnTensorInfo *info);

/* The steps and buffers that one output needs at one size. The model must outlive it. */
typedef struct NnPlan NnPlan;

NnPlan *nn_plan_new(const NnModel *model, const char *name, int width, int height, GError **error);
void nn_plan_free(NnPlan *plan);

typedef struct {
    int max_threads; /* 0 is all */
    gint64 deadline; /* by g_get_monotonic_time(); 0 is none */
} NnBudget;

static inline bool nn_budget_is_spent(NnBudget budget)
{
    return budget.deadline && g_get_monotonic_time() >= budget.deadline;
}

/* `wanted` has a byte for each NN_WINDOW square, row by row, or is NULL for all. Wanted squares
 * get exactly what a whole run gives; the others hold anything, as all do if this returns false:
 * then the deadline has passed. */
bool nn_plan_run(NnPlan *plan, NnImage input, NnImage output, const uint8_t *wanted,
                 NnBudget budget);
