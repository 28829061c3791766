/* Takes out the colour of lamp-lit streaks, once their luma is gone. */
#pragma once

#include "video/alignment.h"

#define CHROMA_SPAN 512 /* the widest area */

/* In the area, `clean` has its own luma and the input's chroma. Rain is nearly white, so chroma
 * moves only where luma did, by no more, and only as far as both references agree. */
void chroma_follow_luma(const Picture *clean, const Picture *input, const Alignment *alignment,
                        Rect luma_area);
