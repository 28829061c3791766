/* Reading and writing the boxes of MP4 and MOV in memory. No read leaves its span. */
#ifndef CLI_MP4_BOX_H
#define CLI_MP4_BOX_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data; /* NULL for a box that is missing */
    size_t size;
} Span;

typedef struct {
    char type[5];
    Span whole, body;
} Box;

/* A big-endian number of up to 8 bytes, or 0 past the end. */
uint64_t span_number(Span span, size_t at, int bytes);
Span span_from(Span span, size_t at);

/* Takes the first box off `rest`. False if no whole box is there. */
bool box_next(Span *rest, Box *box);

/* Whether the type is among `types`, written as in "moov mdat". */
bool box_is(const char *type, const char *types);

/* The body of the first box along a path such as "mdia/minf/stbl". */
Span box_find(Span parent, const char *path);

/* The entries of a table whose count is at `count_at`, as far as they are whole. */
Span box_entries(Span body, size_t count_at, size_t entry_size);

void put_number(GByteArray *out, uint64_t value, int bytes);
void put_span(GByteArray *out, Span span);
void set_number(GByteArray *out, size_t at, uint64_t value, int bytes);

/* Returns where the box starts, for box_end to fill in its size. */
size_t box_begin(GByteArray *out, const char *type);
void box_end(GByteArray *out, size_t start);

#endif
