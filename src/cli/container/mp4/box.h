/* Reading and writing the boxes of MP4 and MOV in memory. */
#pragma once

#include "span.h"

/* Takes the first box off `rest`. False if no whole box is there. */
bool box_next(Span *rest, Box *box);

/* The body of the first box along a path such as "mdia/minf/stbl". */
Span box_find(Span parent, const char *path);

/* The entries of a table whose count is at `count_at`, as far as they are whole. */
Span box_entries(Span body, size_t count_at, size_t entry_size);

/* What follows the two dates in a header: the timescale in mvhd and mdhd, the track's id in tkhd.
 */
uint32_t box_after_dates(Span header);

/* Returns where the box starts, for box_end to fill in its size. */
size_t box_begin(GByteArray *out, const char *type);
void box_end(GByteArray *out, size_t start);
