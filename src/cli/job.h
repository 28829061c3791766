/* One input and its output, both open. Their names never reach libav. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "options.h"
#include "report.h"

#include <stdio.h>

typedef struct {
    const Options *options;
    Report *report;
    FILE *input, *output;
    int64_t input_size; /* negative for a pipe */
} Job;

#endif
