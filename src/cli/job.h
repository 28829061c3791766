/* One input and its output, both open. Their names never reach libav. */
#pragma once

#include "options.h"
#include "report.h"

#include <stdio.h>

typedef struct {
    const Options *options;
    Report *report;
    FILE *input, *output;
    int64_t input_size; /* negative for a pipe */
} Job;
