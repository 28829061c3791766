/* Runs a model of single pictures, on luma or in RGB. */
#pragma once

#include "video/output.h"

/* Writes nothing, and returns false, if it runs out of time. */
bool still_filter(const Output *output, Network *network, NnBudget budget, DerainTimes *times);
