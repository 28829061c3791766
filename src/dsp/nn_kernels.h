/* The network's kernels. Each makes one row of its output planes from rows of its input planes.
 *
 * A plane has four bytes a pixel: one float channel, or a quad of four uint8 channels. So a vector
 * holds neighbouring pixels and weights are broadcast, whatever the vector's width.
 *
 * All but NN_CONV_FLOAT_FUSED give the same bits on every instruction set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "dsp/nn_winograd.h"

#define NN_QUAD 4
#define NN_PIXEL_BYTES 4
#define NN_BLOCK 16 /* widths are multiples of this */
#define NN_MAX_WIDTH 256
#define NN_MAX_CHANNELS 512
#define NN_LONGEST_RUN 8

/* What most kernels do to a channel's value v before they store it. */
typedef struct {
    const float *scale, *bias; /* v = v * scale + bias, rounded once */
    const float *slope;        /* unless NULL, any distance below the knee is multiplied by it */
    float knee;
    bool to_uint8;   /* rounds and saturates: a plane for each quad, not one for each channel */
    float low, high; /* clamps floats */
} NnEpilogue;

/* Kernels with little work for each value stay in 16 bits, where a vector holds twice as many.
 * Below, x * y is rounded to (x * y + 2^14) >> 15, and sums saturate. No factor is -2^15. */

/* A quad of depthwise results is (sum * factor + bias) >> shift. */
typedef struct {
    int16_t factor[NN_QUAD], bias[NN_QUAD];
    int shift;
} NnRescale;

/* With each code centred and shifted left by 7, a + b * c is
 * (a * a_factor + (b * c) * product_factor + bias) >> NN_MULTIPLY_ADD_SHIFT. A gate is a float
 * within 0 to 1, and gives (a * a_factor + b * rint(gate * product_factor) + bias) instead.
 * Here the shift rounds ties to even, for a gate of just one half is common. */
#define NN_MULTIPLY_ADD_SHIFT 6
typedef struct {
    int16_t zero_points[3];
    int16_t a_factor, product_factor, bias;
} NnMultiplyAdd;

/* The constants of one call. The list of kernels says which of them each one reads. */
typedef struct {
    int n_quads; /* of output channels */
    int n_inputs;
    const void *weights;
    const int32_t *weight_sums; /* by output channel, for instruction sets that centre the input */
    const float *residual_weights; /* by output channel, or NULL */
    const NnRescale *rescales;     /* by quad */
    int run;                       /* how many inputs in a row may be summed in 16 bits */
    int n_prefetches;              /* rows that follow the uint8 results in `out` */
    NnEpilogue epilogue;
} NnOperation;

/* Where a uint8 channel lies in its plane, and what it stands for. */
typedef struct {
    int lane;
    float zero_point, scale;
} NnCode;

typedef enum {
    /* in[n_inputs]; int8 weights [quad][input][output channel][input channel]. Over any `run`
     * inputs from a multiple of `run`, an output channel's positive weights on input channels 0
     * and 1 sum to at most 128 and its negative ones to at least -128; the same on 2 and 3.
     * With residual_weights, a plane for each quad follows, which they weigh into the sums.
     * Before it is rounded, a result lies within 2^30. It may prefetch n_prefetches rows. */
    NN_CONV_UINT8,
    /* These three make uint8, and have no epilogue.
     * in[quad][n_inputs taps, an even number]; int8 weights [quad][pair][channel][tap]; rescales.
     * A channel's weights of either sign sum to within 128. */
    NN_DEPTHWISE_UINT8,
    NN_MULTIPLY_ADD_UINT8, /* in[quad][a, b, c]; NnMultiplyAdd weights */
    NN_GATED_ADD_UINT8, /* the same, but c is four planes with a gate for each block, of NN_BLOCK */
    NN_DEQUANTIZE,      /* in[channel]; NnCode weights[channel] */
    NN_CONV_FLOAT,      /* in[n_inputs]; weights [quad][input][channel] */
    NN_CONV_FLOAT_FUSED, /* the same, but may round each multiply-add only once */
    NN_DEPTHWISE_FLOAT,  /* in[channel][n_inputs taps]; weights [channel][tap] */
    NN_IDENTITY,         /* in[channel], as for the next four */
    NN_SIGMOID,
    NN_SOFTMAX,       /* over the first n_inputs channels */
    NN_SPREAD_BLOCKS, /* the input has a value for each block */
    NN_SPREAD_ONE,    /* the input has one value */
    NN_ADD,           /* in[channel][two operands], as for the next two */
    NN_SUBTRACT,
    NN_MULTIPLY,
    /* Pixel x sums block x of NN_BLOCK rows. These two take any width, and have no epilogue. */
    NN_SUM_WINDOWS_UINT8, /* in[quad][row]; NnCode weights[channel] */
    NN_SUM_WINDOWS_FLOAT, /* in[channel][row] */
    NN_N_KERNELS,
} NnKernelId;

/* NN_DEPTHWISE_UINT8 takes taps in any order, but a 5x5 is fastest in this one: the first four rows
 * by columns, and then the last row. */
static inline int nn_place_in_5x5(int y, int x)
{
    return y < NN_QUAD ? x * NN_QUAD + y : 5 * y + x;
}

typedef void (*NnKernel)(const NnOperation *op, const uint8_t *const *in, uint8_t *const *out,
                         int width);

typedef struct StripBatch StripBatch;

typedef struct {
    NnKernel kernel[NN_N_KERNELS];
    const WinogradKernels *winograd;
    bool sums_in_16_bits; /* if not, NN_CONV_UINT8 takes any weights and any run */
    /* See nn_strips.h. It is NULL in plain C, and on Arm, where no gain has been measured. */
    void (*conv_strips)(const NnOperation *op, const StripBatch *batch, void *workspace);
} NnKernels;

/* The best that the CpuFlags allow; with none, the plain C reference. */
void nn_kernels_init(NnKernels *kernels, unsigned flags);

void nn_kernels_init_avx2(NnKernels *kernels);
void nn_kernels_init_avx_vnni(NnKernels *kernels);
void nn_kernels_init_avx512_vnni(NnKernels *kernels);
void nn_kernels_init_neon(NnKernels *kernels);
void nn_kernels_init_neon_dotprod(NnKernels *kernels);
