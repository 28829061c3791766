/* What the plain C kernels and the SIMD kernels spell alike. */
#pragma once

/* libm's exp differs between systems. Ours is 2^n * 2^r, for x / ln 2 = n + r, where the series
 * for 2^r starts with its highest term. */
#define EXP_LIMIT 80.0f
#define EXP_LOG2_E 1.44269504f
#define EXP_TERMS 6
static const float exp_series[EXP_TERMS] = {
    1.3400432e-3f, 9.6760365e-3f, 5.5503272e-2f, 0.24022107f, 0.69314718f, 1.0f,
};
#define EXP_POWER_BITS(n) (((n) + 127) << 23)

#define ROUNDING_TO_EVEN(sum)                                                                      \
    (((sum) >> NN_MULTIPLY_ADD_SHIFT & 1) + ((1 << (NN_MULTIPLY_ADD_SHIFT - 1)) - 1))

#define DECODE_WINDOW_SUM(code, sum)                                                               \
    (((float)(sum)-NN_BLOCK * NN_BLOCK * (code).zero_point) * (code).scale)

#define NN_KERNEL_TABLE                                                                            \
    {                                                                                              \
        [NN_CONV_UINT8] = conv_uint8, [NN_DEPTHWISE_UINT8] = depthwise_uint8,                      \
        [NN_MULTIPLY_ADD_UINT8] = multiply_add_uint8, [NN_GATED_ADD_UINT8] = gated_add_uint8,      \
        [NN_DEQUANTIZE] = dequantize, [NN_CONV_FLOAT] = conv_float,                                \
        [NN_CONV_FLOAT_FUSED] = conv_float_fused, [NN_DEPTHWISE_FLOAT] = depthwise_float,          \
        [NN_IDENTITY] = identity, [NN_SIGMOID] = sigmoid, [NN_SOFTMAX] = softmax,                  \
        [NN_SPREAD_BLOCKS] = spread_blocks, [NN_SPREAD_ONE] = spread_one, [NN_ADD] = add,          \
        [NN_SUBTRACT] = subtract, [NN_MULTIPLY] = multiply,                                        \
        [NN_SUM_WINDOWS_UINT8] = sum_windows_uint8, [NN_SUM_WINDOWS_FLOAT] = sum_windows_float,    \
    }
