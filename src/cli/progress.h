/* A bar on standard error, if that is a terminal. */
#pragma once

#include <stdint.h>

void progress_start(const char *name);

/* `fraction` is negative if the length is unknown. */
void progress_update(int64_t frames, double fraction);

void progress_clear(void);
