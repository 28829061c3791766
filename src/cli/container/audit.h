#pragma once

#include "video/input.h"

/* Reads the finished output back, and names what the input has that it lacks. Muxers drop much
 * without a word, and what they drop changes with libav's version. */
void audit_output(const Input *input, const AVFormatContext *muxer);
