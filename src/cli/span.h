/* Bytes of a file in memory, and the typed boxes or chunks in them. No read leaves its span. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data; /* NULL if it is missing */
    size_t size;
} Span;

typedef struct {
    char type[5];
    Span whole, body;
} Box;

/* A big-endian number of up to 8 bytes, or 0 past the end. */
uint64_t span_number(Span span, size_t at, int bytes);
Span span_from(Span span, size_t at);
Span span_of_text(const char *text);
Span span_of_array(const GByteArray *array);

/* A string literal, zero bytes and all. */
#define LITERAL(text) ((Span){(const uint8_t *)(text), sizeof(text) - 1})

/* What follows `prefix`, or a missing span. */
Span span_after(Span span, Span prefix);

/* Whether the type is among `types`, written as in "moov mdat". */
bool box_is(const char *type, const char *types);

void put_number(GByteArray *out, uint64_t value, int bytes);
void put_span(GByteArray *out, Span span);
void set_number(GByteArray *out, size_t at, uint64_t value, int bytes);
