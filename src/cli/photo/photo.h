#pragma once

#include "job.h"

/* Whether the output is named as a photo. */
bool photo_is_wanted(const Job *job);

bool photo_process(const Job *job, GError **error);
