/* The way into and out of a model that takes and gives RGB pictures in floats. */
#pragma once

#include "video/output.h"

void rgb_model_feed(const Output *output, const Network *network);

/* Once the network has run. */
void rgb_model_write(const Output *output, const Network *network);
