/* The row kernels of pixel.orc. */
#pragma once

#include "dsp/pixel_orc.h"

/* Compiles them, once. Call it before any of them. */
void pixel_init(void);
