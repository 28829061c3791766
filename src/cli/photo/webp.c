#include "photo/metadata.h"

#include <libavutil/intreadwrite.h>

enum {
    HEADER_SIZE = 12,
    HAS_PROFILE = 0x20,
    HAS_ALPHA = 0x10,
    HAS_EXIF = 0x08,
    HAS_XMP = 0x04,
};

#define PIXEL_CHUNKS "VP8  VP8L ALPH"

static bool next_chunk(Span *rest, Box *chunk)
{
    if (rest->size < 8 || AV_RL32(rest->data + 4) > rest->size - 8)
        return false;
    const size_t size = AV_RL32(rest->data + 4), padded = MIN(8 + size + size % 2, rest->size);
    *chunk = (Box){.whole = {rest->data, padded}, .body = {rest->data + 8, size}};
    memcpy(chunk->type, rest->data, 4);
    *rest = span_from(*rest, padded);
    return true;
}

static bool matches(Span file)
{
    return span_after(file, LITERAL("RIFF")).data &&
           span_after(span_from(file, 8), LITERAL("WEBP")).data;
}

static void read_metadata(Metadata *metadata, Span file)
{
    const uint64_t size = 8 + (uint64_t)AV_RL32(file.data + 4);
    metadata->cut_off = size > file.size;
    metadata->trailer = span_from(file, MIN(size, file.size));
    file = span_from((Span){file.data, MIN(size, file.size)}, HEADER_SIZE);
    for (Box chunk; next_chunk(&file, &chunk);) {
        const Span exif = span_after(chunk.body, LITERAL("Exif\0\0")); /* as some programs write */
        if (box_is(chunk.type, "VP8L") && chunk.body.size >= 5) {
            metadata->lossless = true;
            metadata->width = 1 + (AV_RL32(chunk.body.data + 1) & 0x3fff);
            metadata->height = 1 + (AV_RL32(chunk.body.data + 1) >> 14 & 0x3fff);
        } else if (box_is(chunk.type, "VP8 ") && chunk.body.size >= 10) {
            metadata->width = AV_RL16(chunk.body.data + 6) & 0x3fff;
            metadata->height = AV_RL16(chunk.body.data + 8) & 0x3fff;
        } else if (box_is(chunk.type, "ANIM ANMF")) {
            metadata->animated = true;
        } else if (box_is(chunk.type, "EXIF")) {
            metadata->exif = exif.data ? exif : chunk.body;
        } else if (box_is(chunk.type, "XMP ")) {
            metadata->xmp = chunk.body;
        } else if (box_is(chunk.type, "ICCP")) {
            put_span(metadata->profile, chunk.body);
        } else if (!box_is(chunk.type, "VP8X " PIXEL_CHUNKS)) {
            metadata_keep(metadata, chunk.whole, chunk.type);
        }
    }
}

static void put_chunk(GByteArray *out, const char *type, Span data)
{
    if (!data.size)
        return;
    put_span(out, (Span){(const uint8_t *)type, 4});
    put_number(out, av_bswap32(data.size), 4);
    put_span(out, data);
    put_number(out, 0, data.size % 2);
}

/* WebP has no comment, so the tag is one more description in its XMP. */
static GString *tag_xmp(Span old, const char *tag)
{
    g_autofree char *description =
        g_markup_printf_escaped("<rdf:Description rdf:about='' xmlns:derain='urn:derain:'>"
                                "<derain:Processing>%s</derain:Processing></rdf:Description>",
                                tag);
    GString *xmp = old.size ? g_string_new_len((const char *)old.data, old.size)
                            : g_string_new("<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf="
                                           "'http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
                                           "</rdf:RDF></x:xmpmeta>");
    const char *end = strstr(xmp->str, "</rdf:RDF>");
    return end ? g_string_insert(xmp, end - xmp->str, description) : xmp;
}

static void write_photo(GByteArray *out, Span encoded, const Metadata *metadata, bool same,
                        const char *tag, G_GNUC_UNUSED Report *report)
{
    uint8_t features[10] = {(metadata->profile->len ? HAS_PROFILE : 0) |
                            (metadata->exif.size ? HAS_EXIF : 0) | HAS_XMP};
    AV_WL24(features + 4, metadata->width - 1);
    AV_WL24(features + 7, metadata->height - 1);
    put_span(out, LITERAL("RIFF\0\0\0\0WEBP"));
    put_chunk(out, "VP8X", (Span){features, sizeof features});
    put_chunk(out, "ICCP", span_of_array(metadata->profile));

    encoded = span_from(encoded, HEADER_SIZE);
    for (Box chunk; next_chunk(&encoded, &chunk);) {
        if (box_is(chunk.type, "ALPH") ||
            (box_is(chunk.type, "VP8L") && span_number(chunk.body, 4, 1) & HAS_ALPHA))
            out->data[HEADER_SIZE + 8] |= HAS_ALPHA;
        if (box_is(chunk.type, PIXEL_CHUNKS))
            put_chunk(out, chunk.type, chunk.body);
    }
    g_autoptr(GString) xmp = tag_xmp(metadata->xmp, tag);
    put_chunk(out, "EXIF", metadata->exif);
    put_chunk(out, "XMP ", (Span){(const uint8_t *)xmp->str, xmp->len});
    if (same)
        put_span(out, span_of_array(metadata->own));
    AV_WL32(out->data + 4, out->len - 8);
}

const PhotoFormat photo_webp = {"WebP",  "webp",        AV_CODEC_ID_WEBP, "libwebp",
                                matches, read_metadata, write_photo};
