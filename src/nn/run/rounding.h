#pragma once

#include "dsp/nn_kernels.h"

#define CACHE_LINE 64

static inline size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline int whole_blocks(int count)
{
    return (int)round_up(count, NN_BLOCK);
}
