/* The plain C reference of each network kernel. */
#include "dsp/nn_kernels.h"

#include <math.h>
#include <string.h>

#include "dsp/cpu.h"
#include "dsp/nn_formulas.h"

#define KERNEL(name)                                                                               \
    static void name(const NnOperation *op, const uint8_t *const *in, uint8_t *const *out,         \
                     int width)

/* A kernel whose channel c at pixel x is `value`. */
#define POINTWISE_KERNEL(name, value)                                                              \
    KERNEL(name)                                                                                   \
    {                                                                                              \
        for (int c = 0; c < op->n_quads * NN_QUAD; c++)                                            \
            for (int x = 0; x < width; x++)                                                        \
                finish(&op->epilogue, value, out, c, x);                                           \
    }

/* Like x86's instructions, these two give b if either is NaN. */
static float smaller(float a, float b)
{
    return a < b ? a : b;
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

/* fmaf, which is very slow in libm on the CPUs that need these kernels. Rounding the double to an
 * odd value makes the second rounding harmless. */
static inline float multiply_add(float a, float b, float c)
{
    double product = (double)a * b, sum = product + c, part = sum - product;
    double error = (product - (sum - part)) + (c - part);
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    uint64_t inexact = (error < 0) | (error > 0);
    bits = (bits - (inexact & ((error < 0) != (sum < 0)))) | inexact;
    memcpy(&sum, &bits, sizeof sum);
    return (float)sum;
}

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

static int multiply_fractions(int a, int b)
{
    return (a * b + (1 << 14)) >> 15;
}

static int add_saturated(int a, int b)
{
    return clamp(a + b, INT16_MIN, INT16_MAX);
}

static float load(const uint8_t *row, int x)
{
    return ((const float *)row)[x];
}

static float decode(NnCode code, const uint8_t *row, int lane, int x)
{
    return ((float)row[x * NN_QUAD + lane] - code.zero_point) * code.scale;
}

static inline void finish(const NnEpilogue *e, float v, uint8_t *const *out, int c, int x)
{
    v = multiply_add(v, e->scale[c], e->bias[c]);
    if (e->slope && v < e->knee)
        v = multiply_add(v, e->slope[c], multiply_add(-e->knee, e->slope[c], e->knee));
    if (e->to_uint8)
        out[c / NN_QUAD][x * NN_QUAD + c % NN_QUAD] = (uint8_t)rintf(larger(smaller(v, 255), 0));
    else
        ((float *)out[c])[x] = smaller(e->high, larger(e->low, v));
}

/* Of x up to EXP_LIMIT. */
static float exponential(float x)
{
    x = larger(x, -EXP_LIMIT) * EXP_LOG2_E;
    float n = rintf(x), series = exp_series[0], power;
    for (int i = 1; i < EXP_TERMS; i++)
        series = multiply_add(series, x - n, exp_series[i]);
    int32_t bits = EXP_POWER_BITS((int32_t)n);
    memcpy(&power, &bits, sizeof power);
    return series * power;
}

KERNEL(conv_uint8)
{
    const int8_t(*weights)[NN_QUAD][NN_QUAD] = op->weights;
    for (int c = 0; c < op->n_quads * NN_QUAD; c++) {
        for (int x = 0; x < width; x += NN_BLOCK) {
            int32_t sums[NN_BLOCK][NN_QUAD] = {0};
            for (int k = 0; k < op->n_inputs; k++) {
                const int8_t *w = weights[c / NN_QUAD * op->n_inputs + k][c % NN_QUAD];
                for (int i = 0; i < NN_BLOCK; i++)
                    for (int lane = 0; lane < NN_QUAD; lane++)
                        sums[i][lane] += in[k][(x + i) * NN_QUAD + lane] * w[lane];
            }
            for (int i = 0; i < NN_BLOCK; i++) {
                float sum = (float)(sums[i][0] + sums[i][1] + sums[i][2] + sums[i][3]);
                if (op->residual_weights) {
                    const uint8_t *residual = in[op->n_inputs + c / NN_QUAD] + c % NN_QUAD;
                    sum = multiply_add(residual[(x + i) * NN_QUAD], op->residual_weights[c], sum);
                }
                finish(&op->epilogue, sum, out, c, x + i);
            }
        }
    }
}

KERNEL(conv_float)
{
    const float(*weights)[NN_QUAD] = op->weights;
    for (int c = 0; c < op->n_quads * NN_QUAD; c++) {
        for (int x = 0; x < width; x += NN_BLOCK) {
            float sums[NN_BLOCK] = {0};
            for (int k = 0; k < op->n_inputs; k++) {
                float w = weights[c / NN_QUAD * op->n_inputs + k][c % NN_QUAD];
                for (int i = 0; i < NN_BLOCK; i++)
                    sums[i] += load(in[k], x + i) * w;
            }
            for (int i = 0; i < NN_BLOCK; i++)
                finish(&op->epilogue, sums[i], out, c, x + i);
        }
    }
}

KERNEL(conv_float_fused)
{
    conv_float(op, in, out, width);
}

KERNEL(depthwise_uint8)
{
    const int8_t(*weights)[NN_QUAD][2] = op->weights;
    for (int q = 0; q < op->n_quads; q++) {
        const NnRescale *rescale = &op->rescales[q];
        for (int x = 0; x < width * NN_QUAD; x++) {
            int lane = x % NN_QUAD, sum = 0;
            for (int k = q * op->n_inputs; k < (q + 1) * op->n_inputs; k++)
                sum += in[k][x] * weights[k / 2][lane][k % 2];
            sum =
                add_saturated(multiply_fractions(sum, rescale->factor[lane]), rescale->bias[lane]);
            out[q][x] = clamp(sum >> rescale->shift, 0, UINT8_MAX);
        }
    }
}

static int centre(const NnMultiplyAdd *m, const uint8_t *const *in, int operand, int x)
{
    return (in[operand][x] - m->zero_points[operand]) * (1 << 7);
}

static uint8_t add_product(const NnMultiplyAdd *m, int a, int product)
{
    int sum = add_saturated(add_saturated(multiply_fractions(a, m->a_factor), product), m->bias);
    sum = add_saturated(sum, ROUNDING_TO_EVEN(sum));
    return clamp(sum >> NN_MULTIPLY_ADD_SHIFT, 0, UINT8_MAX);
}

KERNEL(multiply_add_uint8)
{
    const NnMultiplyAdd *m = op->weights;
    for (int q = 0; q < op->n_quads; q++, in += 3) {
        for (int x = 0; x < width * NN_QUAD; x++) {
            int product = multiply_fractions(centre(m, in, 1, x), centre(m, in, 2, x));
            out[q][x] =
                add_product(m, centre(m, in, 0, x), multiply_fractions(product, m->product_factor));
        }
    }
}

KERNEL(gated_add_uint8)
{
    const NnMultiplyAdd *m = op->weights;
    for (int q = 0; q < op->n_quads; q++, in += 2 + NN_QUAD) {
        for (int x = 0; x < width * NN_QUAD; x++) {
            float gate = larger(smaller(load(in[2 + x % NN_QUAD], x / NN_QUAD / NN_BLOCK), 1), 0);
            int factor = (int)rintf(gate * m->product_factor);
            out[q][x] = add_product(m, centre(m, in, 0, x),
                                    multiply_fractions(centre(m, in, 1, x), factor));
        }
    }
}

static float sum_taps_float(const NnOperation *op, const uint8_t *const *in, int c, int x)
{
    const float *weights = op->weights;
    float sum = 0;
    for (int k = c * op->n_inputs; k < (c + 1) * op->n_inputs; k++)
        sum = multiply_add(load(in[k], x), weights[k], sum);
    return sum;
}

static float decode_channel(const NnCode *codes, const uint8_t *const *in, int c, int x)
{
    return decode(codes[c], in[c], codes[c].lane, x);
}

POINTWISE_KERNEL(depthwise_float, sum_taps_float(op, in, c, x))
POINTWISE_KERNEL(dequantize, decode_channel(op->weights, in, c, x))
POINTWISE_KERNEL(identity, load(in[c], x))
POINTWISE_KERNEL(sigmoid, 1.0f / (1.0f + exponential(smaller(-load(in[c], x), EXP_LIMIT))))
POINTWISE_KERNEL(spread_blocks, load(in[c], x / NN_BLOCK))
POINTWISE_KERNEL(spread_one, load(in[c], 0))
POINTWISE_KERNEL(add, load(in[2 * c], x) + load(in[2 * c + 1], x))
POINTWISE_KERNEL(subtract, load(in[2 * c], x) - load(in[2 * c + 1], x))
POINTWISE_KERNEL(multiply, load(in[2 * c], x) * load(in[2 * c + 1], x))

KERNEL(softmax)
{
    for (int x = 0; x < width; x++) {
        float top = load(in[0], x), sum = 0;
        for (int c = 1; c < op->n_inputs; c++)
            top = larger(top, load(in[c], x));
        for (int c = 0; c < op->n_inputs; c++)
            sum += exponential(load(in[c], x) - top);
        for (int c = 0; c < op->n_quads * NN_QUAD; c++) {
            float power = c < op->n_inputs ? exponential(load(in[c], x) - top) : 0;
            finish(&op->epilogue, power * (1.0f / sum), out, c, x);
        }
    }
}

KERNEL(sum_windows_uint8)
{
    const NnCode *codes = op->weights;
    for (int c = 0; c < op->n_quads * NN_QUAD; c++) {
        const uint8_t *const *rows = in + c / NN_QUAD * NN_BLOCK;
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int y = 0; y < NN_BLOCK; y++)
                for (int i = x * NN_BLOCK; i < (x + 1) * NN_BLOCK; i++)
                    sum += rows[y][i * NN_QUAD + c % NN_QUAD];
            ((float *)out[c])[x] = DECODE_WINDOW_SUM(codes[c], sum);
        }
    }
}

KERNEL(sum_windows_float)
{
    for (int c = 0; c < op->n_quads * NN_QUAD; c++) {
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int i = x * NN_BLOCK; i < (x + 1) * NN_BLOCK; i++) {
                float column = 0;
                for (int y = 0; y < NN_BLOCK; y++)
                    column += load(in[c * NN_BLOCK + y], i);
                sum += column;
            }
            ((float *)out[c])[x] = sum;
        }
    }
}

void nn_kernels_init(NnKernels *kernels, unsigned flags)
{
    *kernels = (NnKernels){NN_KERNEL_TABLE, &winograd_reference, false, NULL};
#if defined(__x86_64__)
    if (flags & CPU_AVX512_VNNI)
        nn_kernels_init_avx512_vnni(kernels);
    else if (flags & CPU_AVX_VNNI)
        nn_kernels_init_avx_vnni(kernels);
    else if (flags & CPU_AVX2)
        nn_kernels_init_avx2(kernels);
#elif defined(__aarch64__)
    if (flags & CPU_NEON_DOTPROD)
        nn_kernels_init_neon_dotprod(kernels);
    else if (flags & CPU_NEON)
        nn_kernels_init_neon(kernels);
#else
    (void)flags;
#endif
}
