/* How a kernel turns its sums into rows. */
#pragma once

#include "dsp/nn_simd/vector.h"

#define KERNEL_PARAMETERS const NnOperation *op, const uint8_t *const *in, uint8_t *const *out

/* One quad's epilogue. Any store might change the operation, for all the compiler knows, so loops
 * work from this copy. */
typedef struct {
    NnEpilogue epilogue;
    int first; /* channel */
    uint8_t *rows[NN_QUAD];
} Ending;

INLINE Ending ending_of(const NnEpilogue *e, uint8_t *const *out, int q)
{
    Ending ending = {*e, q * NN_QUAD, {0}};
    FOR_QUAD (i)
        ending.rows[i] = out[e->to_uint8 ? q : q * NN_QUAD + i];
    return ending;
}

/* The scale, bias and slope. */
INLINE void adjust(const Ending *ending, Floats v[NN_QUAD][MAX_VECTORS], int n)
{
    const NnEpilogue *e = &ending->epilogue;
    const ptrdiff_t first = ending->first;
    FOR_QUAD (i)
        FOR_VECTORS (j)
            v[i][j] = multiply_add(v[i][j], splat(e->scale[first + i]), splat(e->bias[first + i]));
    if (e->slope) {
        FOR_QUAD (i) {
            Floats knee = splat(e->knee), slope = splat(e->slope[first + i]);
            Floats offset = multiply_add(-knee, slope, knee);
            FOR_VECTORS (j)
                v[i][j] = multiply_add_below(knee, v[i][j], slope, offset);
        }
    }
}

/* Results that are `bounded` fit an int32. */
INLINE Ints to_codes(Floats v[NN_QUAD][MAX_VECTORS], int vector, bool bounded)
{
    Ints rounded[NN_QUAD];
    FOR_QUAD (i)
        rounded[i] = round_to_ints(bounded ? v[i][vector] : smaller(v[i][vector], splat(255)));
    return pack_channels(rounded);
}

/* Applies the epilogue to n vectors of a quad. */
INLINE void finish(const Ending *ending, Floats v[NN_QUAD][MAX_VECTORS], bool bounded, ptrdiff_t x,
                   int n)
{
    const NnEpilogue *e = &ending->epilogue;
    adjust(ending, v, n);
    if (e->to_uint8) {
        FOR_VECTORS (j)
            store_ints(ending->rows[0] + x + j * VECTOR_BYTES, to_codes(v, j, bounded));
        return;
    }
    FOR_QUAD (i)
        FOR_VECTORS (j)
            store_floats(ending->rows[i] + x + j * VECTOR_BYTES,
                         smaller(splat(e->high), larger(splat(e->low), v[i][j])));
}
