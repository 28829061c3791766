#pragma once

#include "job.h"

/* Names as lost the chunks that libav passes over, where dashcams that write AVI keep their GPS. */
void avi_name_unread_chunks(const Job *job);
