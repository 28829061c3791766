#include "photo/metadata.h"

#include <libavutil/crc.h>

#define SIGNATURE LITERAL("\x89PNG\r\n\x1a\n")
#define XMP LITERAL("XML:com.adobe.xmp\0\0\0\0\0") /* uncompressed, in no language */

/* These describe the old pixels' coding; the encoder writes its own. */
#define PIXEL_CHUNKS "IHDR PLTE IDAT IEND tRNS bKGD hIST sBIT iDOT"

static bool next_chunk(Span *rest, Box *chunk)
{
    const uint64_t size = span_number(*rest, 0, 4);
    if (size + 12 > rest->size)
        return false;
    *chunk = (Box){.whole = {rest->data, size + 12}, .body = {rest->data + 8, size}};
    memcpy(chunk->type, rest->data + 4, 4);
    *rest = span_from(*rest, size + 12);
    return true;
}

static bool matches(Span file)
{
    return span_after(file, SIGNATURE).data;
}

/* The colour profile is compressed, so it comes from the decoder and goes by the encoder. */
static void read_metadata(Metadata *metadata, Span file)
{
    metadata->lossless = metadata->cut_off = true;
    file = span_after(file, SIGNATURE);
    for (Box chunk; metadata->cut_off && next_chunk(&file, &chunk);) {
        bool portable = true;
        if (box_is(chunk.type, "IHDR")) {
            metadata->width = MIN(span_number(chunk.body, 0, 4), INT_MAX);
            metadata->height = MIN(span_number(chunk.body, 4, 4), INT_MAX);
        } else if (box_is(chunk.type, "eXIf")) {
            metadata->exif = chunk.body;
        } else if (box_is(chunk.type, "iTXt") && span_after(chunk.body, XMP).data) {
            metadata->xmp = span_after(chunk.body, XMP);
        } else {
            portable = box_is(chunk.type, "iCCP sRGB pHYs");
        }
        metadata->animated |= box_is(chunk.type, "acTL");
        metadata->cut_off = !box_is(chunk.type, "IEND");
        if (!box_is(chunk.type, PIXEL_CHUNKS))
            metadata_keep(metadata, chunk.whole, portable ? NULL : chunk.type);
    }
    if (!metadata->cut_off)
        metadata->trailer = file;
}

static void put_chunk(GByteArray *out, const char *type, Span prefix, Span data)
{
    if (!data.size)
        return;
    const size_t start = out->len;
    put_number(out, prefix.size + data.size, 4);
    put_span(out, span_of_text(type));
    put_span(out, prefix);
    put_span(out, data);
    put_number(out,
               ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), UINT32_MAX, out->data + start + 4,
                       out->len - start - 4),
               4);
}

static void write_photo(GByteArray *out, Span encoded, const Metadata *metadata, bool same,
                        const char *tag, G_GNUC_UNUSED Report *report)
{
    put_span(out, SIGNATURE);
    encoded = span_after(encoded, SIGNATURE);
    for (Box chunk; next_chunk(&encoded, &chunk);) {
        if (box_is(chunk.type, PIXEL_CHUNKS) || (!same && box_is(chunk.type, "iCCP")))
            put_span(out, chunk.whole);
        if (!box_is(chunk.type, "IHDR"))
            continue;
        if (same) {
            put_span(out, span_of_array(metadata->own));
        } else {
            put_chunk(out, "eXIf", (Span){0}, metadata->exif);
            put_chunk(out, "iTXt", XMP, metadata->xmp);
        }
        put_chunk(out, "iTXt", LITERAL("Comment\0\0\0\0\0"), span_of_text(tag));
    }
}

const PhotoFormat photo_png = {"PNG",   "png",         AV_CODEC_ID_PNG, "png",
                               matches, read_metadata, write_photo};
