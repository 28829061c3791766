/* Sums over windows. */
#pragma once

#include "dsp/nn_formulas.h"
#include "dsp/nn_simd/epilogue.h"

static void sum_windows_uint8(KERNEL_PARAMETERS, int width)
{
    typedef uint32_t Pairs __attribute__((vector_size(VECTOR_BYTES)));
    const NnCode *codes = op->weights;
    for (int c = 0; c < op->n_quads * NN_QUAD; c += NN_QUAD, in += NN_BLOCK) {
        for (int x = 0; x < width; x++) {
            /* A window's sum fits 16 bits, so each of these holds two channels. */
            Pairs even = {0}, odd = {0};
            for (int y = 0; y < NN_BLOCK; y++) {
                FOR_EACH (i, NN_BLOCK / LANES) {
                    Pairs pixels = (Pairs)load_ints(in[y] + x * BLOCK_BYTES + i * VECTOR_BYTES);
                    even += pixels & 0xff00ff;
                    odd += pixels >> 8 & 0xff00ff;
                }
            }
            uint32_t sums[2] = {0};
            for (int i = 0; i < LANES; i++) {
                sums[0] += even[i];
                sums[1] += odd[i];
            }
            FOR_QUAD (i)
                ((float *)out[c + i])[x] =
                    DECODE_WINDOW_SUM(codes[c + i], sums[i % 2] >> (i / 2 * 16) & 0xffff);
        }
    }
}

static void sum_windows_float(KERNEL_PARAMETERS, int width)
{
    for (int c = 0; c < op->n_quads * NN_QUAD; c++, in += NN_BLOCK) {
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int i = 0; i < BLOCK_BYTES; i += VECTOR_BYTES) {
                Floats columns = splat(0);
                for (int y = 0; y < NN_BLOCK; y++)
                    columns += load_floats(in[y] + x * BLOCK_BYTES + i);
                for (int lane = 0; lane < LANES; lane++)
                    sum += columns[lane];
            }
            ((float *)out[c])[x] = sum;
        }
    }
}
