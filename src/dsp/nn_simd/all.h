/* The network's SIMD kernels, written once. Each instruction set compiles this on its primitives:
 *
 *   smaller, larger, multiply_add, round_to_ints
 *   multiply_add_below
 *                   multiply_add where `a` is below the limit, and elsewhere `a`
 *   zip             interleaves two vectors of floats
 *   pack_channels   saturates a vector for each of a quad's channels into a uint8 plane
 *   Dot*, dot_*     sums of a quad of pixels, less DOT_CENTRE, times a quad of weights
 *   widen, narrow, repeat_quad, multiply_fractions, add_saturated
 *                   the arithmetic in 16 bits
 *   TapWeights, tap_weights, add_taps
 *                   adds two pixels times their weights, to a 16-bit sum for each channel
 *   *_VECTORS       how many vectors wide a tile of a kernel is
 *
 * Here `x` counts bytes along the row. */
#pragma once

#include "dsp/nn_simd/conv.h"
#include "dsp/nn_simd/depthwise.h"
#include "dsp/nn_simd/pointwise.h"
#include "dsp/nn_simd/windows.h"
#include "dsp/nn_simd/winograd.h"

static void use_vector_kernels(NnKernels *kernels)
{
    *kernels = (NnKernels){NN_KERNEL_TABLE, &winograd_kernels, SUMS_IN_16_BITS, NULL};
}
