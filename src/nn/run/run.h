/* One run of a plan, and what the two kinds of pass share. */
#pragma once

#include "nn/run/plan.h"

typedef struct {
    const NnPlan *plan;
    NnImage input, output;
    bool skips;
    NnBudget budget;
    const Pass *pass;
    int n_strips;
} Run;

static inline int whole_blocks(int width)
{
    return (width + NN_BLOCK - 1) / NN_BLOCK * NN_BLOCK;
}

/* Whether a wanted window depends on this stretch of the pass's results. */
bool is_needed(const Run *run, int x, int y, int width);

/* Fills the margins beside a span's results, if it touches them. */
void pad_results(const Canvas *canvas, const Call *call, uint8_t *const *results, Span span);

void run_pass_by_rows(Run *run);
void run_pass_by_strips(Run *run);
