/* One run of a plan, and what the two kinds of pass share. */
#pragma once

#include "nn/run/plan.h"
#include "nn/run/rounding.h"

typedef struct {
    const NnPlan *plan;
    NnImage input, output;
    bool skips;
    NnBudget budget;
    const Pass *pass;
    int n_strips;
} Run;

static inline uint8_t *canvas_pixel(const Canvas *canvas, Span span)
{
    return canvas->data + span.y * canvas->stride + span.x * NN_PIXEL_BYTES;
}

/* Whether a wanted window depends on this stretch of the pass's results. */
bool is_needed(const Run *run, int x, int y, int width);

/* Fills the margins beside a span's results, if it touches them. */
void pad_results(const Canvas *canvas, const Call *call, uint8_t *const *results, Span span);

void run_pass_by_rows(Run *run);
void run_pass_by_strips(Run *run);
