/* Runs a model of single pictures, on luma or in RGB. */
#pragma once

#include "video/output.h"

void still_filter(const Output *output, Network *network, DerainTimes *times);
