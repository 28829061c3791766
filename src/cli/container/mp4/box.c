#include "container/mp4/box.h"

#include <string.h>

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

uint32_t box_after_dates(Span header)
{
    return span_number(header, span_number(header, 0, 1) ? 20 : 12, 4);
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
