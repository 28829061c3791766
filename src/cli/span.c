#include "span.h"

#include <string.h>

uint64_t span_number(Span span, size_t at, int bytes)
{
    uint64_t value = 0;
    if (at <= span.size && span.size - at >= (size_t)bytes)
        for (int i = 0; i < bytes; i++)
            value = value << 8 | span.data[at + i];
    return value;
}

Span span_from(Span span, size_t at)
{
    return span.data && at <= span.size ? (Span){span.data + at, span.size - at} : (Span){0};
}

Span span_of_text(const char *text)
{
    return (Span){(const uint8_t *)text, strlen(text)};
}

Span span_of_array(const GByteArray *array)
{
    return (Span){array->data, array->len};
}

Span span_after(Span span, Span prefix)
{
    return span.size >= prefix.size && !memcmp(span.data, prefix.data, prefix.size)
               ? span_from(span, prefix.size)
               : (Span){0};
}

bool box_is(const char *type, const char *types)
{
    for (;; types += 5) {
        if (!memcmp(type, types, 4))
            return true;
        if (types[4] != ' ')
            return false;
    }
}

void set_number(GByteArray *out, size_t at, uint64_t value, int bytes)
{
    for (int i = bytes - 1; i >= 0; i--, value >>= 8)
        out->data[at + i] = value & 0xff;
}

void put_number(GByteArray *out, uint64_t value, int bytes)
{
    g_byte_array_set_size(out, out->len + bytes);
    set_number(out, out->len - bytes, value, bytes);
}

void put_span(GByteArray *out, Span span)
{
    if (span.size)
        g_byte_array_append(out, span.data, span.size);
}
