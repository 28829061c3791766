#pragma once

#include "job.h"

bool video_process(const Job *job, GError **error);
