#pragma once

#include "report.h"

/* Prints the run's Reports on standard output, as one object on one line. */
void json_print(const GPtrArray *reports, const char *tag);
