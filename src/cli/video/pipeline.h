#ifndef CLI_PIPELINE_H
#define CLI_PIPELINE_H

#include "job.h"

bool video_process(const Job *job, GError **error);

#endif
