#include "container/mp4/box.h"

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

bool box_next(Span *rest, Box *box)
{
    uint64_t size = span_number(*rest, 0, 4);
    const size_t header = size == 1 ? 16 : 8;
    if (size == 1)
        size = span_number(*rest, 8, 8);
    if (size < header || size > rest->size)
        return false;
    *box = (Box){.whole = {rest->data, size}, .body = {rest->data + header, size - header}};
    memcpy(box->type, rest->data + 4, 4);
    *rest = span_from(*rest, size);
    return true;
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

Span box_find(Span parent, const char *path)
{
    for (Box box; box_next(&parent, &box);)
        if (!memcmp(box.type, path, 4))
            return path[4] ? box_find(box.body, path + 5) : box.body;
    return (Span){0};
}

Span box_entries(Span body, size_t count_at, size_t entry_size)
{
    Span entries = span_from(body, count_at + 4);
    entries.size = MIN(entries.size / entry_size, span_number(body, count_at, 4)) * entry_size;
    return entries;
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

size_t box_begin(GByteArray *out, const char *type)
{
    put_number(out, 0, 4);
    g_byte_array_append(out, (const uint8_t *)type, 4);
    return out->len - 8;
}

void box_end(GByteArray *out, size_t start)
{
    set_number(out, start, out->len - start, 4);
}
