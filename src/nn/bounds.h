/* What a model may ask for. gst-docs/model-format.md states the same figures. */
#pragma once

#define NN_MAX_NODES 4096
#define NN_MAX_NODE_INPUTS 64
#define NN_MAX_INITIALIZERS 16384
#define NN_MAX_OUTPUTS 64
#define NN_MAX_METADATA 256
#define NN_MAX_KERNEL 11 /* keeps any sum of uint8 products within 32 bits */
#define NN_MAX_REACH 32  /* pixels from a kernel's centre to its outermost tap */
#define NN_MAX_SIDE 8192
#define NN_MAX_LOAD_MEMORY (112 << 20)
#define NN_MAX_PLAN_MEMORY (8ULL << 30)
