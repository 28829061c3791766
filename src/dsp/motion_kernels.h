/* Kernels of the motion search, the warp and the network's input. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MOTION_BLOCK 16    /* the side of a matched block, and of the largest predicted one */
#define MOTION_OVERREAD 15 /* pixels that `predict` may read to the right of its block */

/* Sums over a block of the products of its gradients (x, y), taken over two pixels, and of its
 * difference from the reference (e). */
typedef struct {
    int32_t xx, xy, yy, xe, ye;
} MotionMoments;

/* One row from two. It may read and write as if `width` were rounded up to 16. */
typedef void (*MotionHalve)(uint8_t *out, const uint8_t *in, ptrdiff_t stride, int width);

typedef struct {
    MotionHalve halve;
    MotionHalve halve_dark; /* the darkest of four columns, so it reads one more on each side */
    /* The darkest of columns -2 to 1. It may go on as if `width` were rounded up to 16. */
    void (*erode)(uint8_t *out, const uint8_t *in, int width);

    int (*sad)(const uint8_t *block, const uint8_t *reference, ptrdiff_t stride);
    /* Reads one pixel around both blocks. */
    void (*moments)(MotionMoments *sums, const uint8_t *block, const uint8_t *reference,
                    ptrdiff_t stride);

    /* Cubic interpolation, at phases in sixteenths. The width is 8 or 16 and the height even. */
    void (*predict)(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                    int width, int height, int phase_x, int phase_y);
    /* Blends four whole blocks, top left to bottom right, by the weights out of 64 that each
     * column gives the right ones and each row the bottom ones. Sizes as for `predict`, but it
     * reads the weights of 16 columns. */
    void (*mix)(uint8_t *out, ptrdiff_t stride, const uint8_t *corners, const uint8_t *right,
                const uint8_t *bottom, int width, int height);

    /* Four rows, `stride` apart: the luma, its two companded differences, and their minimum. */
    void (*differences)(uint8_t *out, ptrdiff_t stride, const uint8_t *luma, const uint8_t *first,
                        const uint8_t *second, int width);
} MotionKernels;

/* The fastest that cpu_flags() allows. All give the same results. */
const MotionKernels *motion_kernels(void);

extern const MotionKernels motion_kernels_c, motion_kernels_avx2, motion_kernels_avx_vnni,
    motion_kernels_avx512_vnni, motion_kernels_neon, motion_kernels_neon_dotprod;
extern const int8_t motion_taps[16][4];

/* Faint rain needs fine steps: differences count four times up to the knee, then once. */
#define MOTION_KNEE 16
#define MOTION_CEILING (127 - 3 * MOTION_KNEE)
/* Noise that a difference may hold beyond what its gradients explain. */
#define MOTION_NOISE 3
